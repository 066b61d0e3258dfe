"""A label for a pair of texts: inference, paraphrase and ranking. Or for a single text."""

from collections.abc import Iterable
from dataclasses import dataclass

from rlnli.data.label_space import ORDINAL, PARAPHRASES, RELEVANCE, LabelSpace
from rlnli.errors import InputError
from rlnli.support.wording import option
from rlnli.tasks.base import Side, Task


@dataclass(frozen=True, kw_only=True)
class LabelTask(Task):
    corpus_side: Side = f"{__name__}.corpus:PairCorpus"
    training_side: Side = f"{__name__}.training:PairTraining"
    predicting_side: Side = f"{__name__}.predicting:PairPredicting"
    labels: LabelSpace | None = None  # With none, the data brings its own.
    either_order: bool = False  # Whether a pair is the same pair when its texts are swapped.
    ranks: bool = False  # Whether the rows with one first text are a question's candidates.
    n_texts: int = 2  # In a row.

    @property
    def unit(self) -> str:
        return "pairs" if self.n_texts == 2 else "texts"

    ordered: bool = False  # Whether its labels are the points of a scale.

    def label_space(self, names: Iterable[str]) -> LabelSpace:
        """Return the space of a corpus or a model that has these labels."""
        if self.ordered:
            return LabelSpace.ordered(tuple(names))
        return self.labels or LabelSpace(tuple(names))


NLI = LabelTask(name="nli", summary="one label per pair, from any set")
PARAPHRASE = LabelTask(
    name="paraphrase",
    summary="whether two texts mean the same",
    labels=PARAPHRASES,
    either_order=True,
)
RANKING = LabelTask(
    name="ranking",
    summary="whether a candidate answers a question",
    labels=RELEVANCE,
    ranks=True,
)
CLASSIFICATION = LabelTask(
    name="classification", summary="one label per single text, from any set", n_texts=1
)
RATING = LabelTask(name="rating", summary="nli with an ordered scale", ordered=True)
SIMILARITY = LabelTask(
    name="similarity", summary="paraphrase with an ordered scale", ordered=True, either_order=True
)
TEXT_RATING = LabelTask(
    name="text-rating", summary="classification with an ordered scale", ordered=True, n_texts=1
)
_ON_A_SCALE = {NLI.name: RATING, PARAPHRASE.name: SIMILARITY, CLASSIFICATION.name: TEXT_RATING}


def with_scale(task: str, scale: str | None) -> str:
    """Name the task that a task's rows make when their labels are read on that kind of scale."""
    if scale is None:
        return task
    is_ordered = any(task == rated.name for rated in _ON_A_SCALE.values())
    if scale == ORDINAL and task in _ON_A_SCALE:
        return _ON_A_SCALE[task].name
    if (scale == ORDINAL) != is_ordered:
        raise InputError(f"{option('task', task)} takes no {option('scale', scale)}.")
    return task
