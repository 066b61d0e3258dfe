"""A recipe file: named inputs, and steps that are rlnli commands. It can run nothing else."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from string import Template
from typing import Any

import typer
from pydantic import ValidationError

from pipelines.commands import app
from pipelines.steps import Step
from rlnli.errors import InputError, suggest
from rlnli.models.config import Config
from rlnli.settings import Settings, flatten
from rlnli.support.yaml_files import read_yaml

BUILT_IN = Path(__file__).parent
TRAINING_COMMANDS = ("pretrain", "train")
_OUTPUT_SUFFIXES = {"evaluate": ".json", "predict": ".jsonl"}
_COMMANDS = (
    "prepare",
    "annotate",
    "mine",
    "train-stanza",
    "ensemble",
    "teach",
    "calibrate",
    "export",
    *TRAINING_COMMANDS,
    *_OUTPUT_SUFFIXES,
)
_PER_FILE = ("sheet", "encoding")  # As in sheet: {train: a, test: b}.

Value = str | int | float | bool | list[str] | None


class _Fallback(Settings):
    """An input that applies only while another one is not given."""

    default: Value
    unless: str


class _RecipeFile(Settings):
    inputs: dict[str, Value | _Fallback] = {}  # noqa: RUF012
    notes: list[str] = []  # noqa: RUF012
    steps: dict[str, dict[str, Any]]


@dataclass(frozen=True)
class StepSpec:
    name: str
    command: str
    # Flags and arguments by name, and settings. "$step" is left for an earlier step's output.
    options: dict[str, Any]

    def output(self, folder: Path) -> Path:
        return folder / f"{self.name}{_OUTPUT_SUFFIXES.get(self.command, '')}"

    @property
    def prints_its_output(self) -> bool:
        return self.command in _OUTPUT_SUFFIXES

    def build(self, folder: Path, outputs: Mapping[str, Path]) -> tuple[Step, list[Path]]:
        """Pass the options through the command line's own parser, and say which were paths."""
        group: Any = typer.main.get_command(app)
        command = group.commands[self.command]
        parameters = {
            parameter.opts[0].lstrip("-").replace("-", "_"): parameter
            for parameter in command.params
            if parameter.name not in ("out", "settings", "resume")
        }
        flags = [] if self.prints_its_output else [f"--out={self.output(folder)}"]
        if self.command in TRAINING_COMMANDS:
            flags.append("--resume")
        arguments: dict[str, list[str]] = {name: [] for name in parameters}
        settings = []
        for key, value in self.options.items():
            flag, dot, files = key.partition(".")
            if dot and flag in _PER_FILE and flag in parameters:
                for item in value if isinstance(value, list) else [value]:
                    flags.append(f"--{flag}={files}:{'' if item is None else item}")
                continue
            parameter = parameters.get(key.replace("-", "_"))
            if parameter is None and self.command in TRAINING_COMMANDS:
                text = "null" if value is None else Template(str(value)).safe_substitute(outputs)
                settings.append(f"{key}={text}")
                continue
            if parameter is None:
                raise InputError(f"Unknown key '{key}'. {suggest(key, parameters)}")
            items = value if isinstance(value, list) else [] if value is None else [value]
            texts = [Template(str(item)).safe_substitute(outputs) for item in items]
            if parameter.param_type_name == "argument":
                arguments[key] = _several(texts) if parameter.nargs == -1 else texts
            elif parameter.is_flag:
                if str(value).lower() == "true":
                    flags.append(parameter.opts[0])
            elif texts:
                if not parameter.multiple:
                    texts = [",".join(texts)]
                elif key != "sheet":  # A sheet's name may hold a comma.
                    texts = _several(texts)
                flags += [f"{parameter.opts[0]}={text}" for text in texts]
        line = [*flags, "--", *(text for texts in arguments.values() for text in texts), *settings]
        try:
            context = command.make_context(self.command, line)
            step = command.invoke(context)
        except typer.TyperException as error:
            raise InputError(error.format_message()) from error
        given = [value for name, value in context.params.items() if name != "out"]
        values = chain.from_iterable(v if isinstance(v, list | tuple) else [v] for v in given)
        return step, [value for value in values if isinstance(value, Path)]


def _several(texts: list[str]) -> list[str]:
    """Read ``train=a.csv,b.csv`` as two files."""
    parts = [
        part for text in texts for part in ([text] if Path(text).exists() else text.split(","))
    ]
    return [str(Path(part).expanduser()) if part.startswith("~") else part for part in parts]


def _read(recipe: str) -> tuple[Path, _RecipeFile]:
    built_in = {path.stem: path for path in sorted(BUILT_IN.glob("*.yaml"))}
    path = built_in.get(recipe, Path(recipe))
    if not path.is_file():
        raise InputError(
            f"'{recipe}' is no file and no built-in recipe. {suggest(recipe, built_in)}"
        )
    try:
        return path, _RecipeFile.model_validate(read_yaml(path))
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{path}: {'.'.join(map(str, fault['loc']))}: {fault['msg']}.") from error


def _fill(value: Any, variables: Mapping[str, Any], place: str) -> Any:
    if isinstance(value, list):
        filled = (_fill(item, variables, place) for item in value)
        lists = (item if isinstance(item, list) else [item] for item in filled if item is not None)
        return [item for items in lists for item in items]
    if not isinstance(value, str):
        return value
    template = Template(value)
    for name in template.get_identifiers():
        if name not in variables:
            raise InputError(f"{place}: ${name} is not known here. {suggest(name, variables)}")
        if value == f"${name}":
            return variables[name]
    return template.safe_substitute(variables)


def _takers(key: str, commands: Mapping[str, str]) -> tuple[list[str], str]:
    """Return the steps that an assignment is for, and its key there."""
    step, dot, rest = key.partition(".")
    if dot and step in commands:
        return [step], rest
    kinds = ("train",) if dot else TRAINING_COMMANDS
    return [name for name, command in commands.items() if command in kinds], key


def recipe_notes(recipe: str) -> list[str]:
    return _read(recipe)[1].notes


def load_recipe(recipe: str, assignments: Mapping[str, Any]) -> list[StepSpec]:
    path, content = _read(recipe)
    here = {"here": str(path.parent.resolve())}
    variables: dict[str, Any] = dict(here)
    for name, default in content.inputs.items():
        if isinstance(default, _Fallback):
            default = None if assignments.get(default.unless) else default.default
        variables[name] = assignments.get(name, _fill(default, here, f"{path}, input {name}"))

    steps = {}
    for name, written in content.steps.items():
        place = f"{path}, step {name}"
        if not name.isidentifier() or name in variables:
            raise InputError(f"{place}: a step's name must be one word that no input has.")
        options = {key: _fill(value, variables, place) for key, value in flatten(written).items()}
        if not (command := str(options.pop("command", None) or "").lower()):
            raise InputError(f"{place}: it needs a command. {suggest(command, _COMMANDS)}")
        if command not in _COMMANDS:
            raise InputError(f"{place}: unknown command '{command}'. {suggest(command, _COMMANDS)}")
        steps[name] = StepSpec(name, command, options)
        variables[name] = f"${name}"

    for key, value in assignments.items():
        if key in content.inputs:
            continue
        names, own_key = _takers(key, {name: step.command for name, step in steps.items()})
        hint = suggest(key, content.inputs) if content.inputs else ""
        if key in steps or key == "corpus":
            raise InputError(
                f"'{key}' is not an input of this recipe. For one step, write STEP.{key}."
            )
        is_setting = key in ("preset", "config", *Config.model_fields)
        if not names or (hint.startswith("Did you mean") and not is_setting):
            raise InputError(f"Unknown key '{key}'. {hint}")
        for name in names:
            if own_key == key and f"{name}.{key}" in assignments:
                continue  # A key for one step outranks the same key for all.
            steps[name].options[own_key] = value
    return list(steps.values())
