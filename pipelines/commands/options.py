"""For the commands that are still functions."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from pipelines.flags import shared
from pipelines.flags.shared import *  # noqa: F403

Assignments = Annotated[  # type: ignore[misc]
    list[str] | None,
    Argument(metavar="[KEY=VALUE]...", help="Settings, such as vectors=FILE or model.hidden=100."),
]


def read_settings(config: Path | None, assignments: list[str] | None) -> dict[str, Any]:  # type: ignore[no-redef]
    from rlnli.settings import parse_assignments

    return shared.read_settings(config, parse_assignments(assignments or ()))
