"""A trained model as one more annotator."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from annotators.workers import once_per_worker
from rlnli.data.records import PAIRS, TEXTS, text_table
from rlnli.data.tagging import Texts
from rlnli.errors import InputError
from rlnli.features.pretrained import shareable_name
from rlnli.loading import load, named_model
from rlnli.metrics.calibration import Calibration, tempered
from rlnli.saved.model_folder import HUB_PREFIX
from rlnli.support.precision import training_dtype
from rlnli.tasks.pairs.predictor import require_labels
from rlnli.tasks.pairs.teacher_identity import TeacherIdentity
from rlnli.tasks.pairs.zero_shot import ZeroShot


def _is_of_hugging_face(source: str) -> bool:
    path = Path(source).expanduser()
    if path.exists():
        return (path / "config.json").exists() and not (path / "model.json").exists()
    return len(path.parts) == 2 and not path.parent.exists()  # OWNER/NAME


class Teacher:
    """Its "texts" are the raw texts of rows, and its values their uncalibrated probabilities."""

    def __init__(
        self,
        source: str,
        temperature: float | None,
        stanza: Path | None,
        precision: str,
        categories: tuple[str, ...] | None = None,
        template: str | None = None,
    ) -> None:
        source = str(named_model(source))
        plain = source.removeprefix(HUB_PREFIX)
        is_foreign = plain != source or _is_of_hugging_face(source)
        opened = load(HUB_PREFIX + plain if is_foreign else plain, stanza=stanza)
        model = require_labels(opened, "teach")
        if categories is not None:
            model = ZeroShot(model, categories, template)
        self.temperature = temperature or model.calibration.temperature
        self._model = model.with_calibration(Calibration()).in_precision(precision)
        self.source, self.name, self.labels = source, shareable_name(plain), model.labels
        self.identity = TeacherIdentity(model)
        self._digest = self._wanted_digest = self.identity.answers_digest
        self._version = f"{self._digest} {training_dtype(precision)}"
        self._arguments = source, temperature, stanza, precision, categories, template

    def __reduce__(self) -> tuple[Any, ...]:
        """Another machine opens the teacher by its name, and may have other weights under that."""
        return once_per_worker, (Teacher, *self._arguments), {"_wanted_digest": self._digest}

    def reads(self, n_texts: int) -> bool:
        return self._model.reads_either or self._model.n_texts == n_texts

    def version(self, column: str) -> str:
        return self._version

    def annotate(self, texts: Texts, columns: Collection[str]) -> dict[str, list[Any]]:
        if self._digest != self._wanted_digest:
            raise InputError(f"The teacher {self.source} is not the same on every machine.")
        table = text_table(texts, TEXTS if len(texts[0]) == 1 else PAIRS)
        return dict.fromkeys(columns, self._model.probabilities(table).tolist())

    def softened(self, stored: Sequence[float]) -> np.ndarray:
        return tempered(np.array([stored]), self.temperature)[0]
