"""What a pair's label answers, and how a data set says so."""

from typing import Literal, cast, get_args

from rlnli.data.label_space import NLI_ALIASES, POSITIVE  # noqa: F401
from rlnli.errors import InputError, suggest

PairTask = Literal["nli", "paraphrase", "ranking"]

# The negative label, then the positive one. Under nli, the data brings its own labels.
TASK_LABELS: dict[PairTask, tuple[str, str]] = {
    "paraphrase": ("not_paraphrase", "paraphrase"),
    "ranking": ("irrelevant", "relevant"),
}
_PLAIN = [("0", "1"), ("0.0", "1.0"), ("false", "true"), ("no", "yes")]
_SYNONYMS = {
    "paraphrase": [("not_duplicate", "duplicate"), ("not_equivalent", "equivalent")],
    "ranking": [("wrong", "right"), ("incorrect", "correct")],
}
_DESCRIPTION_PREFIX = "rlnli task: "


def label_indices(task: PairTask) -> dict[str, int]:
    """Return each lower-case spelling of a task's two labels with its index; none for nli."""
    if task not in TASK_LABELS:
        return {}
    return {
        name.replace("_", joint): index
        for names in (TASK_LABELS[task], *_SYNONYMS[task], *_PLAIN)
        for index, name in enumerate(names)
        for joint in "_ -"
    }


def check_task(task: object) -> PairTask:
    if task not in get_args(PairTask):
        raise InputError(f"Unknown task '{task}'. {suggest(str(task), get_args(PairTask))}")
    return cast(PairTask, task)


def describe_task(task: PairTask) -> str:
    """Write a line of a data set's description, which stays with it through select and filter."""
    return f"{_DESCRIPTION_PREFIX}{task}\n" if task in TASK_LABELS else ""


def read_task(description: str | None) -> PairTask:
    lines = (description or "").split("\n")
    tasks = {
        line.removeprefix(_DESCRIPTION_PREFIX)
        for line in lines
        if line.startswith(_DESCRIPTION_PREFIX)
    }
    if len(tasks) > 1:
        raise InputError(f"The data joins corpora for {' and '.join(sorted(tasks))}.")
    return check_task(tasks.pop()) if tasks else "nli"
