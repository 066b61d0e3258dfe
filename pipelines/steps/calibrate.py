"""``rlnli calibrate``: a temperature and thresholds, fitted on labelled pairs and saved."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from pipelines.answers import dev_data, summary, warn_of_seen
from pipelines.inspection.layout import aligned
from pipelines.readers.options import ReadOptions
from rlnli import calibration as fitting
from rlnli.calibration import Calibration, tempered
from rlnli.data.pair_tasks import POSITIVE
from rlnli.errors import InputError
from rlnli.evaluation import Answers
from rlnli.hub_classifier import is_hub_classifier, save_hub_classifier
from rlnli.loading import load
from rlnli.outputs import new_folder, require_vacant
from rlnli.predictor import Predictor, calibration_of, recalibrated
from rlnli.saved_calibration import write_calibration
from rlnli.saved_model import copy_model, find_model
from rlnli.seen import read_seen, write_seen

logger = logging.getLogger(__name__)

_SHOWN = ("accuracy", "f1", "jsd", "kl", "ece", "ece_votes")


def _under(raw: Answers, calibration: Calibration) -> Answers:
    probabilities = tempered(raw.probabilities, calibration.temperature)
    return replace(raw, probabilities=probabilities, calibration=calibration)


@dataclass
class Calibrate:
    model: Path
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
        if not is_hub_classifier(self.model):
            find_model(self.model)  # An export would load, but cannot be changed.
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
        warn_of_seen(self.model, raw.digests, ["train"])
        before = calibration_of(model)
        after = self._fit(raw, before)
        seen = [read_seen(self.model), {"dev": raw.digests}]
        if self.out:
            with new_folder(self.out) as run:
                if is_hub_classifier(self.model):
                    save_hub_classifier(self.model, run / "model")
                else:
                    copy_model(self.model, run / "model")
                write_calibration(run / "model", after)
                write_seen(run, seen)
        else:
            folder = find_model(self.model)
            write_calibration(folder, after)
            if seen[0]:  # A model folder alone gets no record, since it is made to be shared.
                write_seen(folder.resolve().parent, seen)
        yield f"Fitted on {len(raw.gold):,} rows, which these scores therefore flatter."
        yield from _changes(_under(raw, before), _under(raw, after))
        yield f"Saved {find_model(self.out or self.model)}."

    def _fit(self, raw: Answers, before: Calibration) -> Calibration:
        temperature = before.temperature
        if not self.keep_temperature:
            prior = fitting.PRIOR_VOTES if self.prior is None else self.prior
            temperature = fitting.fit_temperature(raw.probabilities, raw.votes, prior)
            if min(abs(temperature / end - 1) for end in fitting.TEMPERATURE_RANGE) < 0.01:
                logger.warning(
                    "The temperature is at the end of its range: the model is right, or wrong, on "
                    "nearly all of these rows. Use more of them, and ones that it has not seen."
                )
        probabilities = tempered(raw.probabilities, temperature)[raw.labelled]
        gold, threshold, least = raw.gold[raw.labelled], None, None
        if self.threshold:
            scores = probabilities[:, POSITIVE]
            threshold = fitting.fit_threshold(scores, gold == POSITIVE, self.threshold)
        rule = Calibration(temperature=temperature, threshold=threshold)
        confidence, correct = rule.confidence(probabilities), rule.decide(probabilities) == gold
        if self.accuracy is not None:
            least = fitting.cut_for_accuracy(confidence, correct, self.accuracy)
        elif self.coverage is not None:
            least = fitting.cut_for_coverage(confidence, self.coverage)
        return rule.model_copy(update={"abstain_below": least})


def _changes(before: Answers, after: Answers) -> Iterator[str]:
    old, new = (
        own.calibration.model_dump(exclude_none=True) | summary(own, _SHOWN)
        for own in (before, after)
    )
    return aligned([["", "before", "after"], *([n, old.get(n), new.get(n)] for n in new | old)])
