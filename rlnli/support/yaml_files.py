"""Configs, recipes and grids. YAML is read as plain data, so it runs no code."""

from pathlib import Path
from typing import Any

import yaml

from rlnli.errors import InputError, brief
from rlnli.support.files import read_lines

MAX_CHARACTERS, MAX_VALUES = 200_000, 100_000


def _check_nodes(root: yaml.Node | None, path: Path) -> None:
    """Loading would keep only the last of a repeated key, and aliases can multiply without end."""
    waiting = [root]
    for node in waiting:
        if isinstance(node, yaml.MappingNode):
            names: set[str] = set()
            for key, value in node.value:
                line = key.start_mark.line + 1
                if not isinstance(name := key.value, str):
                    raise InputError(f"{path}, line {line}: a key must be a plain name.")
                if name in names and name != "<<":
                    raise InputError(f"{path}, line {line}: '{name:.60}' is given twice.")
                names.add(name)
                waiting.append(value)
        elif isinstance(node, yaml.SequenceNode):
            waiting += node.value
        if len(waiting) > MAX_VALUES:
            raise InputError(f"{path} has over {MAX_VALUES:,} values, with its aliases filled in.")


def read_yaml(path: Path) -> dict[str, Any]:
    text = ""
    for line in read_lines(path, remedy="Save it as UTF-8."):
        if len(text := text + line) > MAX_CHARACTERS:
            raise InputError(
                f"{path} has over {MAX_CHARACTERS:,} characters. Is it the right file?"
            )
    try:
        _check_nodes(yaml.compose(text, yaml.SafeLoader), path)
        content = yaml.safe_load(text)
    except InputError:
        raise
    except Exception as error:  # A value such as the date 2024-13-01 raises what its type does.
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        cause = getattr(error, "problem", brief(error))
        hint = " It has no-break spaces: type plain ones." if "\xa0" in text else ""
        raise InputError(f"{place}: not valid YAML ({cause}).{hint}") from error
    if not isinstance(content, dict | None):
        raise InputError(f"{path} must hold 'key: value' lines.")
    return content or {}
