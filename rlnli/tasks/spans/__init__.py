"""A span of a passage that answers a question."""

from rlnli.tasks.base import Task

SPANS = Task(
    name="span",
    summary="questions whose answers lie in a passage",
    corpus_side=f"{__name__}.corpus:SpanCorpus",
    training_side=f"{__name__}.training:SpanTraining",
    predicting_side=f"{__name__}.predicting:SpanPredicting",
)
