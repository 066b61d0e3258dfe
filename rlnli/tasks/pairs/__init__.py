"""A label for a pair of texts: inference, paraphrase and ranking. Or for a single text."""

from collections.abc import Iterable
from dataclasses import dataclass

from rlnli.data.label_space import PARAPHRASES, RELEVANCE, LabelSpace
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

    def label_space(self, names: Iterable[str]) -> LabelSpace:
        """Return the space of a corpus or a model that has these labels."""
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
