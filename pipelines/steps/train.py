"""``rlnli train`` and ``rlnli pretrain``: a corpus into a run."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pipelines.corpus import open_corpus
from pipelines.downloads import VECTORS, fetch
from rlnli.errors import InputError
from rlnli.files import read_json, require_file
from rlnli.training.api import Plan, execute, plan_run
from rlnli.training.assembly import load_encoder
from rlnli.training.run_folder import tensorboard_hint


@dataclass
class Train:
    out: Path
    corpus: Path
    model: str
    settings: dict[str, Any]
    encoder: Path | None = None
    preset: str | None = None
    resume: bool = False

    def _plan(self) -> Plan:
        return plan_run(
            model=self.model,
            out=self.out,
            encoder=self.encoder,
            preset=self.preset,
            settings=self.settings,
            resume=self.resume,
        )

    def check(self) -> None:
        vectors = self._plan().config.vectors
        if vectors and vectors not in VECTORS:
            require_file(Path(vectors))

    def run(self) -> Iterator[str]:
        plan = self._plan()
        corpus = open_corpus(self.corpus)
        if "train" not in corpus:
            raise InputError(f"{self.corpus} has no train split.")
        if plan.encoder:
            load_encoder(plan.encoder)  # A mistake here should not cost a long download.
        if plan.config.vectors in VECTORS:
            downloaded = {"vectors": str(fetch(VECTORS[plan.config.vectors]))}
            plan = replace(plan, config=plan.config.model_copy(update=downloaded))
        execute(plan, corpus["train"], corpus.get("dev"))
        metrics = read_json(plan.folder.metrics)
        yield (
            f"Saved {plan.folder.model}: dev accuracy {metrics['dev']['accuracy']:.4f} and "
            f"macro-F1 {metrics['dev']['macro_f1']:.4f} at step {metrics['best_step']:,}; "
            f"trained at {metrics['train_pairs_per_second']:,.0f} pairs a second."
        )
        yield tensorboard_hint(plan.folder.tensorboard)
