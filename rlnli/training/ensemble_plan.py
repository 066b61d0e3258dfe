"""A run that trains several models, one after the other, and then averages them."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from datasets import Dataset

from rlnli.data.targets import gold_and_votes
from rlnli.loading import on_device
from rlnli.metrics.calibration import Calibration
from rlnli.metrics.labels import pair_report
from rlnli.metrics.rankings import question_numbers
from rlnli.models import ENSEMBLES, source_of_settings
from rlnli.models.config import layered_config
from rlnli.saved.calibration import read_calibration, store_calibration, warn_of_ousted
from rlnli.saved.ensembles import read_members, save_ensemble
from rlnli.saved.model_folder import DESCRIPTION, MEMBERS, find_model, model_checksum, revising
from rlnli.saved.models import PATIENCE, standing_calibration
from rlnli.saved.run_folder import RunFolder
from rlnli.saved.seen import read_seen, write_seen
from rlnli.saved.unfinished import MARK
from rlnli.settings import flatten
from rlnli.support.outputs import write_text
from rlnli.support.processes import is_writer, wait_for_all
from rlnli.tasks.pairs.predictor import Predictor
from rlnli.tasks.pairs.splits import Splits
from rlnli.training.execution import reopen_model
from rlnli.training.plan import Plan, plan_run

logger = logging.getLogger(__name__)


def _state(path: Path) -> tuple[str, float]:
    return model_checksum(path), read_calibration(find_model(path)).temperature


@dataclass(frozen=True)
class EnsemblePlan:
    model: str
    folder: RunFolder
    members: list[Plan]
    resuming: bool

    @property
    def vectors(self) -> str | None:
        return self.members[0].vectors

    def with_vectors(self, path: Path) -> "EnsemblePlan":
        return replace(self, members=[member.with_vectors(path) for member in self.members])

    def execute(self, data: Dataset, dev: Dataset | None) -> None:
        # A fault in the data shows here, before a folder is left behind.
        splits = self.members[0].splits(data, dev)
        for member in self.members:
            member.check_inputs(splits)
        wait_for_all()  # Each has checked the folder before one writes to it.
        if is_writer():
            self._lead(data, dev, splits)
        else:
            for member in self.members:
                member.execute(data, dev)
        wait_for_all()

    def _lead(self, data: Dataset, dev: Dataset | None, splits: Splits) -> None:
        with self.folder.locked(new=not self.resuming):
            self.folder.mark_unfinished()
            reopen_model(self.folder)
            first = self.members[0]
            self.folder.write_start(
                model=self.model,
                preset=first.preset,
                settings=first.config.model_dump(),
                encoder=first.encoder,
            )
            for number, member in enumerate(self.members, start=1):
                logger.info("Member %d of %d: %s", number, len(self.members), member.model)
                member.execute(data, dev)
            self._average(splits)

    def _publish(self) -> None:
        """With the same members as before, the model keeps its checksum and its calibration."""
        model, runs = self.folder.model, [member.folder.path for member in self.members]
        with revising(model, patience=PATIENCE) as partial:
            standing = standing_calibration(partial)
            copies = [partial / MEMBERS / str(number + 1) for number in range(len(runs))]
            is_same = standing is not None and list(map(_state, copies)) == list(map(_state, runs))
            description = (partial / DESCRIPTION).read_text("utf-8") if is_same else None
            if (partial / MEMBERS).is_symlink():
                (partial / MEMBERS).unlink()
            (partial / MARK).unlink(missing_ok=True)
            save_ensemble(partial, runs)
            if description:
                write_text(partial / DESCRIPTION, description)
            store_calibration(partial, standing if standing and is_same else Calibration())
        if standing and not is_same:
            warn_of_ousted(standing, model)

    def _average(self, splits: Splits) -> None:
        self._publish()
        runs = [self.folder.path, *(member.folder.path for member in self.members)]
        write_seen(self.folder.path, map(read_seen, runs))
        # Not by load, which would call the run unfinished until its metrics are written.
        model = on_device(*read_members(self.folder.model), None, None)
        assert isinstance(model, Predictor)
        averaged = model.probabilities(splits.dev)
        targets = gold_and_votes(splits.dev)
        report = pair_report(splits.task, averaged, *targets, question_numbers(splits.dev))
        members = {member.model: member.folder.read_metrics() for member in self.members}
        seconds = sum(own["train_seconds"] for own in members.values())
        pairs = sum(m["train_pairs_per_second"] * m["train_seconds"] for m in members.values())
        metrics = {
            "finished": True,
            "dev": report.metrics,
            "parameters": sum(own["parameters"] for own in members.values()),
            "train_seconds": seconds,
            "train_pairs_per_second": pairs / len(members) / seconds,
            "members": members,
        }
        self.folder.write_metrics(metrics)


def plan_ensemble(
    *,
    model: str,
    folder: RunFolder,
    encoder: Path | None,
    preset: str | None,
    settings: Mapping[str, Any],
    resume: bool,
) -> EnsemblePlan:
    settings = flatten(settings)
    resuming = resume and folder.started
    if resuming:
        preset = folder.require_same_model(model, preset)
        stored = layered_config(source_of_settings(model), folder.stored_settings())
        settings = flatten(stored.model_dump()) | {"max_steps": None} | settings
        encoder = encoder or folder.stored_encoder()
    else:
        folder.require_new()
    members = [
        plan_run(
            model=name,
            folder=folder.member(name),
            encoder=encoder,
            preset=preset,
            settings=settings,
            resume=resume,
            presets_of=source_of_settings(model),
        )
        for name in ENSEMBLES[model]
    ]
    return EnsemblePlan(model, folder, members, resuming)
