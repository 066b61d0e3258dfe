"""A run that trains several models, one after the other, and then averages them."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rlnli.loading import on_device
from rlnli.metrics.calibration import Calibration
from rlnli.models import ENSEMBLES, source_of_settings
from rlnli.saved.calibration import read_calibration, store_calibration, warn_of_ousted
from rlnli.saved.ensembles import read_members, save_ensemble
from rlnli.saved.model_folder import DESCRIPTION, MEMBERS, find_model, model_checksum, revising
from rlnli.saved.models import PATIENCE, standing_calibration
from rlnli.saved.run_record import Metrics
from rlnli.saved.seen import read_seen, write_seen
from rlnli.saved.unfinished import MARK
from rlnli.support.outputs import write_text
from rlnli.support.processes import is_writer, wait_for_all
from rlnli.tasks import task_named
from rlnli.tasks.splits import Splits
from rlnli.training.execution import Run
from rlnli.training.plan import Plan, Request, plan_run

logger = logging.getLogger(__name__)


def _state(path: Path) -> tuple[str, float]:
    return model_checksum(path), read_calibration(find_model(path)).temperature


@dataclass(frozen=True)
class EnsemblePlan(Plan):
    """Its config is that of its first member."""

    members: list[Plan]

    def execute(self, splits: Splits) -> None:
        # All members train on the first's dev, and their folders are cleared with the whole.
        shared: dict[str, Any] = {"hold_out_rule": self.hold_out_rule, "replacing": False}
        members = [replace(member, **shared) for member in self.members]
        if self.vectors:
            members = [member.with_vectors(self.vectors) for member in members]
        self.check_inputs(splits)
        if self.replacing:  # A fault in any member's inputs must show before a run is lost.
            for member in members:
                Run(member, splits)
        first = Run(members[0], splits)  # And one in the data, before a folder is left behind.
        wait_for_all()  # Each has checked the folder before one writes to it.
        with self.locked():
            if is_writer():
                self.begin({}, {})
            for number, member in enumerate(members, start=1):
                logger.info("Member %d of %d: %s", number, len(members), member.model)
                (first if number == 1 else Run(member, splits)).train()
            if is_writer():
                self._average(splits)
        wait_for_all()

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
        scores = task_named(splits.task).training.score(model, splits.dev)
        members = {member.model: member.folder.results() for member in self.members}
        seconds = sum(one.train_seconds for one in members.values())
        pairs = sum(one.train_pairs_per_second * one.train_seconds for one in members.values())
        metrics = Metrics(
            finished=True,
            dev=scores,
            parameters=sum(one.parameters for one in members.values()),
            train_seconds=seconds,
            train_pairs_per_second=pairs / len(members) / seconds,
            members=members,
        )
        self.folder.write_metrics(metrics)


def plan_ensemble(model: str, request: Request) -> EnsemblePlan:
    folder = request.folder
    if resuming := request.resume and folder.started:
        record = folder.require_same_model(model, request.preset)
        request = replace(
            request,
            preset=record.preset,
            settings=record.settings | {"max_steps": None} | request.keys,
            encoder=request.encoder or record.encoder_path,
        )
    request.require_room()
    members = [
        plan_run(
            name, replace(request, out=folder.member(name)), presets_of=source_of_settings(model)
        )
        for name in ENSEMBLES[model]
    ]
    whole: dict[str, Any] = {
        "model": model,
        "folder": folder,
        "resuming": resuming,
        "members": members,
    }
    whole["replacing"] = request.overwrite and folder.started
    return EnsemblePlan(**vars(members[0]) | whole)
