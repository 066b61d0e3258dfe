"""``rlnli.calibrate``. The command comes through here too."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple, Unpack

import numpy as np

from rlnli.data.reading import Reading
from rlnli.data.rows.options import ReadOptions
from rlnli.errors import InputError
from rlnli.loading import Place, open_model, origin_of
from rlnli.metrics.calibrating import Goals, fit_calibration, under
from rlnli.metrics.calibration import Calibration, Checking
from rlnli.metrics.evaluation import Answers
from rlnli.metrics.support import checked_under, fit_checking
from rlnli.saved.model_folder import copy_model, find_model, is_hub_classifier, model_checksum
from rlnli.saved.seen import as_seen, write_seen
from rlnli.support.outputs import new_folder, require_vacant
from rlnli.support.wording import option
from rlnli.tasks.claims.checker import Checker
from rlnli.tasks.claims.labelled import asks_for_check, checked_answers
from rlnli.tasks.pairs.labelled import LabelledPairs
from rlnli.tasks.pairs.predictor import Predictor, require_labels
from rlnli.tasks.pairs.teacher_identity import TeacherIdentity
from rlnli.tasks.source import Inputs, Source, source_of

logger = logging.getLogger(__name__)


class Calibrated(NamedTuple):
    model: Predictor
    before: Answers  # On the rows that it was fitted to.
    after: Answers


def calibrate(
    model: Predictor | Place,
    data: Inputs,
    *,
    accuracy: float | None = None,
    coverage: float | None = None,
    threshold: Literal["f1", "accuracy"] | None = None,
    keep_temperature: bool = False,
    prior: float | None = None,
    check: bool = False,
    out: Place | None = None,
    split: str | None = None,
    **reading: Unpack[Reading],
) -> Predictor:
    """Return the model with a new temperature, and thresholds to decide or abstain by.

    Neither ``model`` nor its folder changes. Without ``out``, nothing is saved.

    Args:
        model: a predictor, or what ``rlnli.load`` takes.
        data: labelled pairs, as ``rlnli.evaluate`` takes them. Those trained on are left out.
        accuracy: abstain until the rest is this accurate.
        coverage: answer this share, and abstain on the rest.
        threshold: with two labels, decide at the probability that gives the best such score.
        keep_temperature: fit thresholds alone.
        prior: the votes that are added to each row with several. By default, as in training.
        check: read the rows as documents and claims, as a column ``document`` also asks.
        out: a new folder for a calibrated copy.
        split: of a corpus. By default, dev.
        reading: the columns and labels, as ``rlnli.prepare`` takes them.
    """
    model = require_labels(open_model(model), "calibrate")
    goals = Goals(None, prior, threshold, accuracy, coverage)
    source = source_of(data, ReadOptions.from_keywords(reading), split, usual_split="dev")
    target = Path(out).expanduser() if out else None
    return calibrated(
        model, source, goals, keep_temperature=keep_temperature, check=check, out=target
    ).model


def calibrated(
    model: Predictor,
    source: Source,
    goals: Goals,
    *,
    keep_temperature: bool = False,
    check: bool = False,
    out: Path | None = None,
    in_place: bool = False,
) -> Calibrated:
    model = model.fitted_to(source)
    if out:
        require_vacant(out)
    if out or in_place:
        _require_savable(model)
    if asks_for_check(model, source, check):
        result = _fitted_to_claims(model, source, goals, keep_temperature)
    else:
        result = _fitted_to_labels(model, source, goals, keep_temperature)
    result.model.tuned_on = (*model.tuned_on, as_seen("dev", result.after.digests))
    if out or in_place:
        _save(result.model, out)
    return result


def _require_savable(model: Predictor) -> None:
    if not (path := model.origin.path):
        raise InputError(
            f"This form of {model.origin.name} has no folder of its own, so it cannot be saved. "
            "Calibrate it without saving, and use the model that comes back."
        )
    if not is_hub_classifier(path):
        find_model(Path(path))  # An export opens, but cannot be changed.


def _fitted_to_labels(
    model: Predictor, source: Source, goals: Goals, keep_temperature: bool
) -> Calibrated:
    if goals.threshold and len(model.labels) != 2:
        raise InputError(
            f"{option('threshold')} decides between two labels, and the model has "
            f"{len(model.labels)}."
        )
    if keep_temperature:
        goals = replace(goals, temperature=model.calibration.temperature)
    raw = LabelledPairs(source).answers_of(model.with_calibration(Calibration()))
    raw = _unseen(raw, model, source)
    fit = fit_calibration(raw, goals).model_copy(update={"checking": model.calibration.checking})
    _warn_of_dropped(model.calibration, fit)
    return Calibrated(model.with_calibration(fit), under(raw, model.calibration), under(raw, fit))


def _fitted_to_claims(
    model: Predictor, source: Source, goals: Goals, keep_temperature: bool
) -> Calibrated:
    before = model.calibration.checking or Checking()
    raw, _ = checked_answers(Checker(model.with_calibration(Calibration())), source)
    raw = _unseen(raw, model, source)
    fit = fit_checking(raw, goals, before if keep_temperature else None)
    if before.abstain_below is not None:
        _warn_of_dropped(before.rule, fit.rule)
    new = model.with_calibration(model.calibration.model_copy(update={"checking": fit}))
    return Calibrated(new, checked_under(raw, before), checked_under(raw, fit))


def _unseen(answers: Answers, model: Predictor, source: Source) -> Answers:
    """A model is surer and more often right on its training rows than on any new ones."""
    name, trained_on = model.origin.name, model.has_seen(answers.digests).get("train")
    if trained_on is None:
        logger.info(f"{name} has no record of its training rows, so none is left out.")
        return answers
    if not np.any(answers.labelled & ~trained_on):
        raise InputError(
            f"{name} was trained on every labelled row of {source.name}. Calibrate it on rows "
            "that it has not seen."
        )
    if trained_on.any():
        logger.warning(
            f"Left out {trained_on.sum():,} of {len(trained_on):,} rows, which the model was "
            "trained on."
        )
    return answers.of_rows(~trained_on)


def _warn_of_dropped(before: Calibration, after: Calibration) -> None:
    if before.threshold is not None and after.threshold is None:
        logger.warning(
            f"Warning: The earlier threshold of {before.threshold:.4f} is dropped, so the likelier "
            f"label is the answer. Pass {option('threshold')} to fit one."
        )
    if before.abstain_below is not None and after.abstain_below is None:
        logger.warning(
            f"Warning: The earlier abstention below {before.abstain_below:.4f} is dropped, so the "
            f"model answers every pair. Pass {option('accuracy')} or {option('coverage')} to fit "
            "one."
        )


def _save(model: Predictor, out: Path | None) -> None:
    """Store the calibration with the weights that it was fitted to, or with a copy of them."""
    # Only now: these import torch, without which an export can be calibrated in memory.
    from rlnli.saved.models import recalibrate
    from rlnli.tasks.pairs.hub_classifier import save_hub_classifier

    origin, seen = model.origin, [model.origin.seen, *model.tuned_on]
    assert origin.path
    path, is_hub = Path(origin.path), is_hub_classifier(origin.path)
    weights = None if is_hub else model_checksum(path)
    stored = require_labels(open_model(origin.path, device="cpu"), "calibrate")
    if TeacherIdentity(stored).digest != TeacherIdentity(model).digest:
        raise InputError(
            f"{origin.name} got other weights since it was opened, so nothing is saved. Calibrate "
            "it once training has ended."
        )
    if out is None:
        recalibrate(path, model.calibration, fitted_on=weights)
        if origin.seen:  # A model folder alone gets no record, since it is made to be shared.
            write_seen(find_model(path).resolve().parent, seen)
        return
    with new_folder(out) as run:
        if is_hub:
            save_hub_classifier(origin.path, run / "model", model.task)
        else:
            copy_model(path, run / "model")
        recalibrate(run, model.calibration, fitted_on=weights)
        write_seen(run, seen)
    model.origin = origin_of(out)
