"""The registry of tasks. A new task is a folder here, and an entry in ``TASKS``."""

from rlnli.errors import InputError, suggest
from rlnli.tasks.base import Task
from rlnli.tasks.pairs import (
    CLASSIFICATION,
    NLI,
    PARAPHRASE,
    RANKING,
    RATING,
    SIMILARITY,
    TEXT_RATING,
)
from rlnli.tasks.roles import ROLES
from rlnli.tasks.spans import SPANS

TASKS: dict[str, Task] = {
    task.name: task
    for task in (
        NLI,
        PARAPHRASE,
        RANKING,
        CLASSIFICATION,
        RATING,
        SIMILARITY,
        TEXT_RATING,
        SPANS,
        ROLES,
    )
}


def task_named(name: str) -> Task:
    if name not in TASKS:
        raise InputError(f"Unknown task '{name}'. {suggest(str(name), TASKS)}")
    return TASKS[name]
