"""A label for a pair of texts: inference, paraphrase and ranking."""

from dataclasses import dataclass

from rlnli.tasks.base import Side, Task


@dataclass(frozen=True, kw_only=True)
class LabelTask(Task):
    corpus_side: Side = f"{__name__}.corpus:PairCorpus"
    training_side: Side = f"{__name__}.training:PairTraining"
    predicting_side: Side = f"{__name__}.predicting:PairPredicting"
    # The negative label, then the positive one. With none, the data brings its own labels.
    binary_labels: tuple[str, str] | None = None
    ranks: bool = False  # Whether the rows with one first text are a question's candidates.


NLI = LabelTask(name="nli", summary="one label per pair, from any set")
PARAPHRASE = LabelTask(
    name="paraphrase",
    summary="whether two texts mean the same",
    binary_labels=("not_paraphrase", "paraphrase"),
)
RANKING = LabelTask(
    name="ranking",
    summary="whether a candidate answers a question",
    binary_labels=("irrelevant", "relevant"),
    ranks=True,
)
