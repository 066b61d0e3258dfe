"""Opening and scoring a role labeller."""

from collections.abc import Sequence
from pathlib import Path

from rlnli.errors import InputError
from rlnli.metrics.calibration import Calibration
from rlnli.saved.ensembles import Member
from rlnli.tasks.predicting import PredictingSide, Scores
from rlnli.tasks.roles.predictor import Labeller, role_records
from rlnli.tasks.source import Source

_MEANINGS = {
    "n": "gold predicates",
    "precision": "of exact spans, given the gold predicates",
    "f1": "",
    "predicate_f1": "of detecting them",
}


class RolePredicting(PredictingSide):
    def open(
        self, members: Sequence[Member], calibration: Calibration | None, stanza: Path | None
    ) -> Labeller:
        return Labeller(members)

    def score(self, model: Labeller, source: Source) -> Scores:
        metrics = model.scores(role_records(source))
        if not metrics["n"]:
            raise InputError(f"{source.name} has no predicate with roles to score against.")
        return Scores(metrics, meanings=_MEANINGS)
