"""Write docs/reference.md from the commands' flags and the models' settings."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import typer
from pydantic import BaseModel

from pipelines.commands import GROUPS, command_class
from pipelines.flags.parsing import READING, parser_of
from pipelines.reports.layout import as_setting
from pipelines.reports.presets import model_lines, preset_values
from rlnli.models import ENSEMBLES
from rlnli.models.config import Config, config_schema
from rlnli.settings import PairSettings, describe_keys, flatten

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"

_INTRODUCTION = """\
# Reference

Every [command](#commands) with its flags, and every [setting](#settings) of training. If you are
new here, start with the [guide](guide.md). `python tools/write_reference.py` writes this page from
the code, so change a description there.

## Commands

`rlnli COMMAND --help` prints the same. A corpus is the folder that `prepare` or `mine` writes, and
a run is the folder that `train` writes. Results go to stdout and progress to stderr. A mistake in
what was given ends with status 2."""

_SETTINGS = """\
## Settings

Give a setting as `KEY=VALUE` after `rlnli train` or `rlnli pretrain`, as in `epochs=3` or
`optimizer.lr=0.001`. A model's preset comes first, then `--config FILE` (YAML, nested or with
dotted keys), and then these. `null` unsets a value, and an unknown key is an error.
`rlnli models NAME` prints every key of one model.

The first four tables hold the keys of all models. After them, each model has a table of its own
keys, and of the others for which it has another value. "Paper" is the value under
`--preset paper`."""

_SECTIONS = {
    "": "The run",
    "embedder": "What a token is read as",
    "objective": "What is learnt",
    "optimizer": "The optimiser",
}


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    cells = [[cell.replace("|", r"\|") for cell in line] for line in lines]
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def _flag_table(rows: Iterable[tuple[str, str]]) -> str:
    def text(help: str) -> str:
        help = re.sub(r"\s*\[(required|x>=\d+)\]$|; x>=\d+(?=\]$)", "", help)
        help = re.sub(r"\s*\[default: (.*)\]$", r" Default: \1.", help)
        return re.sub(r"--[\w-]+|hf:[\w/\[\]:]*|\$\w+", r"`\g<0>`", help)

    return _table(
        ["Flag or argument", "Meaning"], [(f"`{name}`", text(help)) for name, help in rows]
    )


def _commands() -> Iterator[str]:
    links = [(title, ", ".join(f"[{n}](#{n})" for n in names)) for title, names in GROUPS.items()]
    yield _table(["To", "Commands"], links)
    evaluate = parser_of(command_class("evaluate"))
    common = evaluate.help_sections(typer.Context(evaluate))[READING]
    for name in (name for names in GROUPS.values() for name in names):
        parser = parser_of(command_class(name))
        context = typer.Context(parser)
        found = parser.help_sections(context)
        yield f"### {name}"
        yield parser.help
        yield f"    rlnli {name} {' '.join(parser.collect_usage_pieces(context))}"
        reading = found.get(READING, [])
        rows = [*found.get("Arguments", ()), *found.get("Options", ())]
        yield _flag_table([*rows, *(row for row in reading if row not in common)])
        if reading == common:
            yield "It also takes the [flags for reading files](#flags-for-reading-files)."
        elif reading:
            flags = ", ".join(f"`{row[0].split()[0]}`" for row in reading if row in common)
            yield f"Of the [flags for reading files](#flags-for-reading-files), it takes {flags}."
    yield "### Flags for reading files"
    yield "Columns with [usual names](data.md) are found without a flag."
    yield _flag_table(common)


def _meanings(schema: type[BaseModel]) -> dict[str, str]:
    """Return each key's description, with its choices if it has any."""
    meanings = {}
    for key, meaning in describe_keys(schema):
        kind: Any = schema
        for name in key.split("."):
            kind = kind.model_fields[name].annotation
        literals = [part for part in (kind, *get_args(kind)) if get_origin(part) is Literal]
        choices = [f"`{choice}`" for part in literals for choice in get_args(part)]
        meanings[key] = f"{meaning} One of {', '.join(choices)}." if len(choices) > 1 else meaning
    return meanings


def _value(value: object) -> str:
    return f"`{as_setting(value)}`"


def _settings() -> Iterator[str]:
    usual = flatten(Config[PairSettings](model=PairSettings()).model_dump(exclude={"model"}))
    meanings = _meanings(Config[PairSettings])
    for section, title in _SECTIONS.items():
        keys = [key for key in usual if key.rpartition(".")[0] == section]
        yield f"### {title}"
        rows = [(f"`{key}`", _value(usual[key]), meanings[key]) for key in keys]
        yield _table(["Key", "Default", "Meaning"], rows)
    summaries = dict(line.split(maxsplit=1) for line in model_lines())
    for model in sorted(summaries, key=lambda name: (name != "dman", name)):
        yield f"### Model {model}"
        yield summaries[model]
        if model in ENSEMBLES:
            last = ENSEMBLES[model][-1]
            yield f"All of them take the settings of [{last}](#model-{last})."
            continue
        default, paper = preset_values(model, "default"), preset_values(model, "paper")
        meanings = _meanings(config_schema(model)) | dict.fromkeys(usual, "See above.")
        keys = [key for key in meanings if key not in usual]
        keys += [key for key in usual if not usual[key] == default[key] == paper[key]]
        yield _table(
            ["Key", "Default", "Paper", "Meaning"],
            [(f"`{k}`", _value(default[k]), _value(paper[k]), meanings[k]) for k in keys],
        )


def reference() -> str:
    return "\n\n".join([_INTRODUCTION, *_commands(), _SETTINGS, *_settings()]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
