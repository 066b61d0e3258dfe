"""``rlnli train`` and ``rlnli pretrain``: a corpus into a run."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipelines.sources.downloads import VECTORS, fetch
from rlnli.api.training import plan_training
from rlnli.corpus.storage import open_corpus
from rlnli.data.overlap import describe_overlap
from rlnli.errors import InputError
from rlnli.metrics.labels import headline
from rlnli.models import unit_of
from rlnli.saved.run_folder import tensorboard_hint
from rlnli.support.files import require_file
from rlnli.support.processes import is_writer
from rlnli.tasks import task_named
from rlnli.training.ensemble_plan import EnsemblePlan
from rlnli.training.plan import Plan
from rlnli.training.sources import load_encoder

logger = logging.getLogger(__name__)


@dataclass
class Train:
    out: Path
    corpus: Path
    model: str
    settings: dict[str, Any]
    encoder: Path | None = None
    preset: str | None = None
    resume: bool = False

    def _plan(self) -> Plan | EnsemblePlan:
        return plan_training(
            model=self.model,
            out=self.out,
            encoder=self.encoder,
            preset=self.preset,
            settings=self.settings,
            resume=self.resume,
        )

    def check(self) -> None:
        if not is_writer():
            logging.disable(logging.WARNING)
        vectors = self._plan().vectors
        if vectors and vectors not in VECTORS:
            require_file(Path(vectors))

    def run(self) -> Iterator[str]:
        plan = self._plan()
        corpus = open_corpus(self.corpus)
        if "train" not in corpus:
            raise InputError(f"{self.corpus} has no train split.")
        if self.encoder:  # A mistake here should not cost a long download.
            load_encoder(self.encoder.expanduser())
        if plan.vectors in VECTORS:
            plan = plan.with_vectors(fetch(VECTORS[plan.vectors]))
        tables = {split: dataset.data.table for split, dataset in corpus.items()}
        task = task_named(corpus.task).corpus.keys
        # Training itself compares train and dev.
        for line in describe_overlap(tables, task, reported=frozenset({"train", "dev"})):
            logger.warning(line)
        plan.execute(corpus["train"], corpus.get("dev"))
        if not is_writer():
            return
        metrics = plan.folder.read_metrics()
        for name, member in metrics.get("members", {}).items():
            yield f"{name}: dev {headline(member['dev'])}"
        step = f" at step {metrics['best_step']:,}" if "best_step" in metrics else ""
        yield (
            f"Saved {plan.folder.model}: dev {headline(metrics['dev'])}{step}; trained at "
            f"{metrics['train_pairs_per_second']:,.0f} "
            f"{unit_of(self.model)} a second."
        )
        yield tensorboard_hint(plan.folder.tensorboard)
