"""``rlnli calibrate``: a temperature and thresholds, fitted on labelled pairs and saved."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pipelines.readers.answers import dev_data, summary
from pipelines.reports.layout import aligned
from rlnli.data.rows.options import ReadOptions
from rlnli.errors import InputError
from rlnli.loading import load
from rlnli.metrics.accuracy_bound import RISK
from rlnli.metrics.calibrating import Goals, fit_calibration, under
from rlnli.metrics.calibration import PRIOR_VOTES, Calibration
from rlnli.metrics.evaluation import Answers
from rlnli.saved.hub_classifier import is_hub_classifier, save_hub_classifier
from rlnli.saved.models import copy_model, find_model, model_checksum, recalibrate
from rlnli.saved.seen import Seen, as_seen, read_seen, was_seen, write_seen
from rlnli.support.outputs import new_folder, require_vacant
from rlnli.tasks.pairs.predictor import Predictor, calibration_of, recalibrated

logger = logging.getLogger(__name__)

_SHOWN = ("accuracy", "f1", "jsd", "kl", "ece", "ece_votes")


@dataclass
class Calibrate:
    model: str | Path
    data: Path
    options: ReadOptions
    out: Path | None = None
    split: str | None = None
    keep_temperature: bool = False
    threshold: str | None = None
    accuracy: float | None = None
    coverage: float | None = None
    stanza: Path | None = None
    prior: float | None = None

    def check(self) -> None:
        if self.accuracy is not None and self.coverage is not None:
            raise InputError("Abstaining takes --accuracy or --coverage, not both.")
        for flag, share in (("--accuracy", self.accuracy), ("--coverage", self.coverage)):
            if share is not None and not 0 < share <= 1:
                raise InputError(f"{flag} takes a share above 0 and up to 1, such as 0.9.")
        if self.prior is not None and not 0 <= self.prior < float("inf"):
            raise InputError("--prior takes a number of votes, from 0 up.")
        if self.out:
            require_vacant(self.out)
        elif is_hub_classifier(self.model):
            raise InputError(f"{self.model} cannot be changed in place. Pass --out.")

    def run(self) -> Iterator[str]:
        # Finding the model also refuses an export, which would load but cannot be changed.
        source = None if is_hub_classifier(self.model) else Path(self.model)
        weights = model_checksum(find_model(source)) if source else None
        model = load(self.model, stanza=self.stanza)
        if not isinstance(model, Predictor):
            raise InputError(
                f"{self.model} gives no label to a pair. calibrate takes a model of pairs."
            )
        if self.threshold and len(model.labels) != 2:
            raise InputError(
                f"--threshold decides between two labels, and the model has {len(model.labels)}."
            )
        raw = dev_data(self.data, self.split, self.options).answers_of(
            recalibrated(model, Calibration())
        )
        raw, before = self._unseen(raw), calibration_of(model)
        goals = Goals(
            temperature=before.temperature if self.keep_temperature else None,
            prior=PRIOR_VOTES if self.prior is None else self.prior,
            threshold=self.threshold,
            accuracy=self.accuracy,
            coverage=self.coverage,
        )
        after = fit_calibration(raw, goals)
        changes = list(_changes(under(raw, before), under(raw, after)))
        for line in _dropped(before, after):
            logger.warning(f"Warning: {line}")
        saved = self._save(source, weights, after, as_seen("dev", raw.digests))
        yield f"Fitted on {len(raw.gold):,} rows, which these scores therefore flatter."
        yield from changes
        if self.accuracy is not None:
            yield (
                f"With {1 - RISK:.0%} confidence, its answers to new rows like these are at least "
                f"{self.accuracy:g} accurate."
            )
        yield f"Saved {saved}."

    def _save(
        self, source: Path | None, weights: str | None, calibration: Calibration, used: Seen
    ) -> Path:
        seen = read_seen(self.model)
        if self.out:
            with new_folder(self.out) as run:
                if source:
                    copy_model(source, run / "model")
                else:
                    save_hub_classifier(self.model, run / "model")
                recalibrate(run, calibration, fitted_on=weights)
                write_seen(run, [seen, used])
            return find_model(self.out)
        assert source is not None
        recalibrate(source, calibration, fitted_on=weights)
        folder = find_model(source)
        if seen:  # A model folder alone gets no record, since it is made to be shared.
            write_seen(folder.resolve().parent, [seen, used])
        return folder

    def _unseen(self, answers: Answers) -> Answers:
        """A model is surer and more often right on its training rows than on any new ones."""
        seen = read_seen(self.model)
        if "train" not in seen:
            logger.info(f"{self.model} has no record of its training rows, so none is left out.")
            return answers
        trained_on = was_seen(seen, "train", answers.digests)
        if not (answers.labelled & ~trained_on).any():
            raise InputError(
                f"{self.model} was trained on every labelled pair of {self.data}. Calibrate it on "
                "pairs that it has not seen."
            )
        if trained_on.any():
            logger.warning(
                f"Left out {trained_on.sum():,} of {len(trained_on):,} rows, which the model was "
                "trained on."
            )
        return answers.of_rows(~trained_on)


def _dropped(before: Calibration, after: Calibration) -> Iterator[str]:
    if before.threshold is not None and after.threshold is None:
        yield (
            f"The earlier threshold of {before.threshold:.4f} is dropped, so the likelier label is "
            "the answer. Pass --threshold to fit one."
        )
    if before.abstain_below is not None and after.abstain_below is None:
        yield (
            f"The earlier abstention below {before.abstain_below:.4f} is dropped, so the model "
            "answers every pair. Pass --accuracy or --coverage to fit one."
        )


def _changes(before: Answers, after: Answers) -> Iterator[str]:
    old, new = (
        answers.model_calibration.model_dump(exclude_none=True) | summary(answers, _SHOWN)
        for answers in (before, after)
    )
    return aligned([["", "before", "after"], *([n, old.get(n), new.get(n)] for n in new | old)])
