"""An inference model as a classifier of single texts: Yin, Hay and Roth, EMNLP 2019."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.special import softmax

from rlnli.data.label_space import spelling
from rlnli.data.records import MAX_LABELS, check_text, is_blank_text, pair_table
from rlnli.errors import InputError
from rlnli.metrics.calibration import tempered
from rlnli.support.heat_maps import HeatMap
from rlnli.support.wording import option
from rlnli.tasks.pairs import CLASSIFICATION
from rlnli.tasks.pairs.inference_model import entailment_of
from rlnli.tasks.pairs.predictor import Predictor
from rlnli.tasks.predicting import Model, Origin

TEMPLATE = "This text is about {}."
_PAIRS_AT_ONCE = 8192


def checked_categories(categories: Iterable[str]) -> list[str]:
    if isinstance(categories, str) or not isinstance(categories, Iterable):
        raise InputError("Pass the categories as a list of texts.")
    names = [check_text(name, "A category").strip() for name in categories]
    if not 2 <= len(names) <= MAX_LABELS or any(map(is_blank_text, names)):
        raise InputError(
            f"Zero-shot takes from 2 to {MAX_LABELS:,} categories, none of them blank."
        )
    if len(set(map(spelling, names))) < len(names):
        raise InputError("A category is named twice.")
    return names


def checked_template(template: str | None) -> str:
    if template is not None and "{}" not in check_text(template, "The template"):
        raise InputError(f"{option('template')} needs {{}} for the category, as in '{TEMPLATE}'")
    return template or TEMPLATE


def check_request(categories: Iterable[str] | None, template: str | None) -> None:
    """Find a mistake before a model is downloaded."""
    if categories is not None:
        checked_categories(categories)
        checked_template(template)
    elif template is not None:
        raise InputError(f"{option('template')} needs {option('zero_shot')}.")


class ZeroShot(Predictor):
    """Each text is a premise, and the template with each category in it a hypothesis."""

    def __init__(
        self, model: Model[Any], categories: Iterable[str], template: str | None = None
    ) -> None:
        self._entailment = entailment_of(model, "Zero-shot")
        assert isinstance(model, Predictor)
        super().__init__(model.scorers)
        self._categories, template = checked_categories(categories), checked_template(template)
        self.hypotheses = [template.replace("{}", c.replace("_", " ")) for c in self._categories]
        # It has no path, since the model's folder cannot hold a calibration of these categories.
        self.origin = Origin(model.origin.name, unfinished=model.origin.unfinished)
        self.task, self.n_texts = CLASSIFICATION.name, 1

    @property
    def labels(self) -> list[str]:
        return list(self._categories)

    @property
    def training_shares(self) -> None:
        return None

    @property
    def knows_annotators(self) -> bool:
        return False  # What they would say of other labels tells nothing of these categories.

    def probabilities_and_cuts(self, records: pa.Table) -> tuple[np.ndarray, np.ndarray]:
        model, texts = Predictor(self.scorers), records["text"].to_pylist()
        shape, step = (len(texts), len(self.hypotheses)), _PAIRS_AT_ONCE // len(self.hypotheses)
        odds, cuts = np.empty(shape), np.empty(shape, bool)
        for start in range(0, len(texts), step):
            rows = slice(start, start + step)
            pairs = pair_table((text, said) for text in texts[rows] for said in self.hypotheses)
            given, cut = model.probabilities_and_cuts(pairs)
            given = np.maximum(given, 1e-300)
            others = np.delete(given, self._entailment, axis=1).sum(axis=1)
            odds[rows] = np.log(given[:, self._entailment] / others).reshape(-1, shape[1])
            cuts[rows] = cut.reshape(-1, shape[1])
        shares = tempered(softmax(odds, axis=1), self.calibration.temperature)
        return shares, np.asarray(cuts.any(axis=1))

    def heat_maps(self, row: pa.Table) -> list[HeatMap]:
        return []
