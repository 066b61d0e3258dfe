"""The predicates of a sentence, and their semantic roles."""

from rlnli.tasks.base import Task

ROLES = Task(
    name="srl",
    summary="sentences with roles",
    corpus_side=f"{__name__}.corpus:RoleCorpus",
    training_side=f"{__name__}.training:RoleTraining",
    predicting_side=f"{__name__}.predicting:RolePredicting",
)
