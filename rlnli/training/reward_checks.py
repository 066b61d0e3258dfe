"""Whether a run's reward suits its task, and comes with its function if it needs one."""

from collections.abc import Sequence

from rlnli.errors import InputError
from rlnli.models.config import Config
from rlnli.tasks import task_named

_NEEDS = {"f1": "the task span", "map": "the task ranking", "custom": "labels, spans or rankings"}


def check_function(config: Config, function: object) -> None:
    name = config.objective.reward
    if function is None:
        if name == "custom":
            raise InputError(
                "objective.reward=custom stands for a Python function, which no file or setting "
                "can name. Pass it to rlnli.train(..., reward=function), also to resume."
            )
        if config.select == "reward":
            raise InputError("select=reward needs rlnli.train(..., reward=function).")
    elif not callable(function):
        raise InputError(
            f"reward= takes a function, not {function!r:.60}. A built-in reward is a setting, as "
            "in settings={'objective.reward': 'map'}."
        )
    elif name != "custom":
        raise InputError(f"Give reward= or objective.reward={name}, not both.")


def check_reward(config: Config, tasks: Sequence[str], subject: str) -> None:
    """Refuse what none of the ``tasks`` can do. ``subject`` names them."""
    sides, name = [task_named(task).training for task in tasks], config.objective.reward
    offered = dict.fromkeys(["none", *(reward for side in sides for reward in side.rewards)])
    if name not in offered:
        raise InputError(
            f"objective.reward={name} needs {_NEEDS.get(name, 'votes on pairs')}. "
            f"The rewards of {subject} are: {', '.join(offered)}."
        )
    if config.by_question and not any(side.ranks for side in sides):
        raise InputError("by_question is for the task ranking.")
    draws_structures = all(side.ranks or "f1" in side.rewards for side in sides)
    if config.objective.estimator == "exact" and (
        name in ("f1", "map") or (name == "custom" and draws_structures)
    ):
        raise InputError("objective.estimator=exact is for labels. Spans and orderings are drawn.")
