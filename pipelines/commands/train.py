"""``rlnli train``: a corpus into a run."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from pipelines.flags.base import Command
from pipelines.flags.shared import (
    Assignments,
    ConfigFile,
    Corpus,
    Preset,
    Resume,
    RunOut,
    read_settings,
)
from rlnli.errors import InputError

if TYPE_CHECKING:
    from rlnli.training.plan import Request


@dataclass(kw_only=True)
class Training(Command):
    """What train and pretrain share."""

    corpus: Corpus
    out: RunOut
    settings: Assignments = field(default_factory=dict)
    preset: Preset = None
    config: ConfigFile = None
    resume: Resume = False
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace the run in --out, once the checks have passed.")
    ] = False

    def _chosen(self) -> tuple[str | None, Path | None, Path | None]:
        """Return the model, the encoder and the run to start from."""
        raise NotImplementedError

    def _keys(self) -> dict[str, Any]:
        return read_settings(self.config, self.settings)

    def _request(self) -> "Request":
        from rlnli.training.plan import Request

        keys = self._keys()
        return Request(self.out, *self._chosen(), self.preset, keys, self.resume, self.overwrite)

    def reads(self) -> Iterator[str | Path]:
        from rlnli.models.config import build_config
        from rlnli.saved.run_folder import files_named

        yield from super().reads()
        request = self._request()
        yield from files_named(request.settings)
        if request.model == "transformer":  # Its preset names a backbone.
            yield build_config(request.model, self.preset, request.settings).model.backbone
        elif not request.model and request.folder.started:  # It may have picked one.
            yield from filter(None, [request.folder.record().settings.get("model.backbone")])

    def check(self) -> None:
        from pipelines.sources.downloads import VECTORS
        from rlnli.api.training import plan_training
        from rlnli.corpus.storage import corpus_record, is_corpus
        from rlnli.support.files import require_file
        from rlnli.support.processes import is_writer

        if not is_writer():
            logging.disable(logging.WARNING)
        # In a recipe, the corpus may still have to be made.
        task = corpus_record(self.corpus).task if is_corpus(self.corpus) else None
        plan = plan_training(self._request(), task)
        if plan and plan.vectors and plan.vectors not in VECTORS:
            require_file(Path(plan.vectors))

    def run(self) -> Iterator[str]:
        from pipelines.sources.downloads import VECTORS, fetch
        from rlnli.api.training import run_training
        from rlnli.saved.run_folder import tensorboard_hint
        from rlnli.support.processes import is_writer

        def find_vectors(name: str) -> str:
            return str(fetch(VECTORS[name])) if name in VECTORS else name

        request = self._request()
        side = run_training(self.corpus, request, find_vectors=find_vectors).training
        if not is_writer():
            return
        folder = request.folder
        results = folder.results()
        for name, member in results.members.items():
            yield f"{name}: dev {side.headline(member.dev)}"
        step = f" at step {results.best_step:,}" if results.best_step else ""
        yield (
            f"Saved {folder.model}: dev {side.headline(results.dev)}{step}; trained at "
            f"{results.train_pairs_per_second:,.0f} {side.unit} a second."
        )
        yield tensorboard_hint(folder.tensorboard)


@dataclass(kw_only=True)
class Train(Training):
    """Train a matcher, DCN or the role labeller on a corpus."""

    model: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="One that 'rlnli models' lists.  [default: picked to suit the corpus]",
        ),
    ] = None
    backbone: Annotated[
        str | None,
        Option(
            metavar="NAME|FOLDER", help="The Hugging Face encoder that a transformer starts from."
        ),
    ] = None
    encoder: Annotated[
        Path | None,
        Option(metavar="RUN", help="A marker encoder or a matcher, whose states the model reads."),
    ] = None
    init: Annotated[
        Path | None, Option(metavar="RUN", help="A run of the same model to start from.")
    ] = None
    ignore_annotator: Annotated[
        Sequence[str], Option(metavar="NAME", help="Leave out their votes. May be repeated.")
    ] = ()

    def _keys(self) -> dict[str, Any]:
        from rlnli.api.training import with_backbone

        keys, key = with_backbone(super()._keys(), self.backbone), "objective.ignore_annotators"
        if self.ignore_annotator and keys.get(key):
            raise InputError(f"Give --ignore-annotator or {key}, not both.")
        return keys | ({key: list(self.ignore_annotator)} if self.ignore_annotator else {})

    def _chosen(self) -> tuple[str | None, Path | None, Path | None]:
        return self.model, self.encoder, self.init
