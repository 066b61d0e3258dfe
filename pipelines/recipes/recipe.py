"""A recipe file: named inputs, and steps that are rlnli commands. It can run nothing else."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

from pydantic import ValidationError

from pipelines.flags.base import Command
from pipelines.flags.keys import from_keys
from rlnli.errors import InputError, suggest
from rlnli.models.config import Config
from rlnli.saved.run_folder import RunFolder
from rlnli.settings import Settings, flatten
from rlnli.support.yaml_files import read_yaml

BUILT_IN = Path(__file__).parent
_TRAINING_COMMANDS = ("pretrain", "train")
_OUTPUT_SUFFIXES = {"evaluate": ".json", "predict": ".jsonl"}
_CORPUS_COMMANDS = ("prepare", "annotate", "mine", "augment", "teach")
_WRITING_COMMANDS = (*_CORPUS_COMMANDS, "ensemble", "calibrate", "export")
_COMMANDS = (*_WRITING_COMMANDS, "train-stanza", *_TRAINING_COMMANDS, *_OUTPUT_SUFFIXES)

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
class Step:
    name: str
    command: str
    # Flags and arguments by name, and settings. "$step" is left for an earlier step's output.
    keys: dict[str, Any]

    @property
    def trains(self) -> bool:
        return self.command in _TRAINING_COMMANDS

    @property
    def prints_its_output(self) -> bool:
        return self.command in _OUTPUT_SUFFIXES

    @property
    def is_scores(self) -> bool:
        return self.command == "evaluate"

    def output(self, folder: Path) -> Path:
        return folder / f"{self.name}{_OUTPUT_SUFFIXES.get(self.command, '')}"

    def is_finished(self, folder: Path) -> bool:
        output = self.output(folder)
        if self.command == "train-stanza":
            return (output / "resources.json").exists()
        return RunFolder(output).finished if self.trains else output.exists()

    def described(self) -> dict[str, str]:
        given = {"command": self.command, **self.keys}
        return {key: str(value) for key, value in given.items() if value is not None}

    def uses(self, step: str) -> bool:
        return any(step in Template(text).get_identifiers() for text in self.described().values())

    def build(self, kind: type[Command], folder: Path, outputs: Mapping[str, Path]) -> Command:
        def filled(value: Any) -> Any:
            if isinstance(value, list):
                return list(map(filled, value))
            return Template(value).safe_substitute(outputs) if isinstance(value, str) else value

        keys = {key: filled(value) for key, value in self.keys.items()}
        if self.prints_its_output:
            return from_keys(kind, keys | {"json": True} if self.is_scores else keys)
        if self.trains:
            return from_keys(kind, keys, out=self.output(folder), resume=True, overwrite=False)
        return from_keys(kind, keys, out=self.output(folder))


class Recipe(NamedTuple):
    steps: list[Step]
    notes: list[str]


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
    kinds = ("train",) if dot else _TRAINING_COMMANDS
    return [name for name, command in commands.items() if command in kinds], key


def load_recipe(recipe: str, assignments: Mapping[str, Any]) -> Recipe:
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
        keys = {key: _fill(value, variables, place) for key, value in flatten(written).items()}
        if not (command := str(keys.pop("command", None) or "").lower()):
            raise InputError(f"{place}: it needs a command. {suggest(command, _COMMANDS)}")
        if command not in _COMMANDS:
            raise InputError(f"{place}: unknown command '{command}'. {suggest(command, _COMMANDS)}")
        steps[name] = Step(name, command, keys)
        variables[name] = f"${name}"

    for key, value in assignments.items():
        if key in content.inputs:
            continue
        names, key_there = _takers(key, {name: step.command for name, step in steps.items()})
        hint = suggest(key, content.inputs) if content.inputs else ""
        if key in steps or key == "corpus":
            raise InputError(
                f"'{key}' is not an input of this recipe. For one step, write STEP.{key}."
            )
        is_setting = key in ("preset", "config", *Config.model_fields)
        if not names or (hint.startswith("Did you mean") and not is_setting):
            raise InputError(f"Unknown key '{key}'. {hint}")
        for name in names:
            if key_there == key and f"{name}.{key}" in assignments:
                continue  # A key for one step outranks the same key for all.
            steps[name].keys[key_there] = value
    return Recipe(list(steps.values()), content.notes)
