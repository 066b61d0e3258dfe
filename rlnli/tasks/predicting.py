"""What a task says of its predictor, and how that is scored."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, Unpack

import numpy as np

from rlnli.data.reading import Reading
from rlnli.data.rows.options import ReadOptions
from rlnli.errors import InputError
from rlnli.metrics.calibration import Calibration
from rlnli.saved.seen import Seen, read_seen
from rlnli.support.wording import option
from rlnli.tasks.sections import Section
from rlnli.tasks.source import Inputs, Source, source_of

if TYPE_CHECKING:  # An export needs no torch.
    from rlnli.saved.ensembles import Member

logger = logging.getLogger(__name__)

Answer = TypeVar("Answer")

# Held while texts become arrays: annotators open when first needed, and tokenisers keep state.
# Networks run outside it. One annotator is itself a predictor, which takes it again.
ENCODING = threading.RLock()
_REMARKS = ("truncated", "reason")  # Every row of a table has them.
_ONLY_IF_SET = ("answered_as", "truncated", "reason")


@dataclass(frozen=True)
class Origin:
    """Where a model was opened from."""

    name: str = "The model"  # As the user wrote it.
    path: str | None = None  # Absolute, or ``hf:NAME``.
    unfinished: bool = False

    @cached_property
    def seen(self) -> Seen:
        return read_seen(self.path) if self.path else {}


class Model(Protocol[Answer]):
    """A trained model, which threads may share. A subclass gives ``task`` and ``answers``."""

    task: str
    n_texts: int = 2  # In one input.
    origin: Origin = Origin()

    def answers(self, source: Source) -> Iterator[Answer]:
        """Yield a dataclass with an ``id`` for each row, in order, as the rows are read."""

    def predict(
        self,
        data: Inputs,
        *,
        split: str | None = None,
        annotators: Iterable[object] | None = None,
        **reading: Unpack[Reading],
    ) -> list[Answer]:
        """Return an answer for each input, in order, with the row's id or else its position.

        Args:
            data: a list of ``(premise, hypothesis)``, of ``(context, question)`` or of texts, as
                the model reads them; or a DataFrame, a Dataset, a list of dicts or a corpus.
            split: of a corpus. By default, test.
            annotators: a name for each input, to get what that person would say. None, or a name
                that the model has not learnt, gets the crowd's answer.
            reading: ``text``, ``text_a``, ``text_b``, ``id`` and ``annotator`` name columns, and
                ``label_map`` renames the model's labels. No labels are read.
        """
        if isinstance(data, str):
            raise InputError("One text is not a pair or a list. Pass a list of texts or of pairs.")
        renames = ReadOptions.from_keywords({"label_map": reading.pop("label_map", None)}).rules
        column = reading.pop("annotator", None)
        source = source_of(data, ReadOptions.from_keywords(reading, labelled=False), split)
        return list(self.answers(self.asking(replace(source, renames=renames), column, annotators)))

    def asking(self, source: Source, column: str | None, names: Iterable[object] | None) -> Source:
        """Return the source with whose answer is asked for on each row, by a column or a list."""
        if column or names is not None:
            logger.warning(f"{self.origin.name} has learnt no annotator, so names change nothing.")
        return source

    def line(self, answer: Any) -> dict[str, Any]:
        """Return an answer as ``rlnli predict`` prints it."""
        fields = {"id": answer.id} | asdict(answer)
        return {name: value for name, value in fields.items() if value or name not in _ONLY_IF_SET}

    def cells(self, answer: Any) -> dict[str, Any]:
        """Return an answer as a row of a table, in which ``label`` is the user's name."""
        cells: dict[str, Any] = {}
        for name, value in self.line(answer).items():
            if name == "probabilities":
                cells |= {f"p_{label}": share for label, share in value.items()}
            elif name not in _REMARKS:
                cells["prediction" if name == "label" else name] = value
        return cells | {name: getattr(answer, name) for name in _REMARKS if hasattr(answer, name)}

    def texts_by_id(self, source: Source) -> dict[str, str]:
        """Return SQuAD's prediction file, if the answers are texts."""
        raise InputError(
            f"{option('squad')} is for answers, and {self.origin.name} is not a dcn model."
        )


@dataclass(frozen=True)
class Scores:
    metrics: Mapping[str, float]
    by_item: Mapping[str, np.ndarray] = field(default_factory=dict)  # Their means are metrics.
    meanings: Mapping[str, str] = field(default_factory=dict)  # Beyond the table of metrics.
    in_full: Callable[[], dict[str, Any]] | None = None  # With what is slow, such as intervals.

    def report(self) -> dict[str, Any]:
        return self.in_full() if self.in_full else dict(self.metrics)


class PredictingSide(Protocol):
    """Made from its task. A subclass gives ``open`` and ``score``."""

    def __init__(self, task: object) -> None:
        """Most sides need nothing of their task."""

    def open(
        self, members: Sequence["Member"], calibration: Calibration | None, stanza: Path | None
    ) -> Model[Any]:
        """Make the predictor of saved networks. An ensemble has several."""

    def score(self, model: Any, source: Source) -> Scores: ...

    def explain(self, model: Any, source: Source, limit: int) -> list[Section]:
        raise InputError(f"explain takes a model of pairs or a dcn, not a {type(model).__name__}.")


def not_a_number(model: str) -> InputError:
    return InputError(
        f"This {model} model gives scores that are not numbers (NaN): its weights are damaged, or "
        "its training diverged. Restore it from a copy, or train it again."
    )
