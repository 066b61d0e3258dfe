"""A recipe's steps in order, in a folder that can be resumed."""

import json
import logging
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from pipelines.flags.base import Command, listed, resumable
from pipelines.flags.shared import model_source
from pipelines.recipes.fingerprint import Fingerprinter, first_change
from pipelines.recipes.recipe import Recipe, Step
from pipelines.recipes.records import RecipeRecord
from rlnli.corpus.storage import open_corpus
from rlnli.errors import InputError
from rlnli.saved.run_folder import tensorboard_hint
from rlnli.support.files import read_object
from rlnli.support.outputs import new_file, require_vacant

logger = logging.getLogger(__name__)


def _lacks_test_split(command: Any) -> bool:
    data = command.data
    return command.split is None and data and data.is_dir() and "test" not in open_corpus(data)


def _headline_figures(scores: Path) -> str:
    figures = read_object(scores).items()
    return json.dumps({key: value for key, value in figures if not isinstance(value, dict | list)})


class RecipeRun:
    """Making one checks every step, so that a fault in the last shows before the first starts."""

    def __init__(self, recipe: Recipe, out: Path, kinds: Callable[[str], type[Command]]) -> None:
        self._recipe, self._out, self._kinds = recipe, out, kinds
        self._outputs = {step.name: step.output(out) for step in recipe.steps}
        self._fingerprinter = Fingerprinter(out)
        self._pending: dict[str, Command] = {}
        if (out / RecipeRecord.FILE).exists():
            self._record = RecipeRecord.read(out)
        else:
            require_vacant(out, "It holds no recipe to go on with. Choose another --out.")
            self._record = RecipeRecord(steps={}, inputs={})
        for step in recipe.steps:
            try:
                if step.output(out).exists():
                    self._require_unchanged(step)
                if not step.is_finished(out):
                    self._pending[step.name] = command = self._command(step)
                    command.check()
                    self._require_paths(step, command)
            except InputError as error:
                raise InputError(f"Step {step.name}: {error}") from error

    def _command(self, step: Step) -> Command:
        return step.build(self._kinds(step.command), self._out, self._outputs)

    def _require_paths(self, step: Step, command: Command) -> None:
        """Every path that a step holds must exist, unless the recipe is going to make it."""
        values = dict(vars(command))
        if "model" in values and not step.trains:
            values["model"] = model_source(str(values["model"]))
        if str(values.get("name")).startswith("hf:"):  # These then name its splits.
            values |= dict.fromkeys(("train", "dev", "test"))
        for path in (item for value in values.values() for item in listed(value)):
            is_missing = isinstance(path, Path) and not path.expanduser().exists()
            if is_missing and not any(map(path.is_relative_to, self._outputs.values())):
                raise InputError(f"{path} does not exist.")

    def _changed_input(self, step: Step) -> str | None:
        try:
            now = self._fingerprinter.of(self._command(step))
        except InputError:  # Its file of settings is gone or broken, which is a change.
            if step.name in self._record.inputs:
                raise
            return None
        return first_change(self._record.inputs.setdefault(step.name, now), now)

    def _require_unchanged(self, step: Step) -> None:
        output, now = step.output(self._out), step.described()
        before = self._record.steps.get(step.name)
        remedy = f"Choose another --out, or remove {output}."
        if before is None:
            raise InputError(f"{output} was not made by this recipe. {remedy}")
        for key in sorted(before.keys() | now.keys()):
            if before.get(key) != now.get(key):
                was, given = before.get(key, "unset"), now.get(key, "unset")
                raise InputError(f"{key} was {was} and is now {given}. {remedy}")
        for name in self._pending:
            if step.uses(name):
                raise InputError(f"it used step {name}, which has to run again. {remedy}")
        if changed := self._changed_input(step):
            raise InputError(f"{changed} has changed. {remedy}")

    def perform(self) -> Iterator[str]:
        for note in self._recipe.notes:
            logger.info(note)
        self._record.write(self._out)
        steps = self._recipe.steps
        for number, step in enumerate(steps, start=1):
            title = f"[{number}/{len(steps)}] {step.name}"
            command = self._pending.get(step.name)
            if command is None:
                logger.info("%s: already done", title)
            elif step.prints_its_output and _lacks_test_split(command):
                logger.info("%s: skipped, because the corpus has no test split", title)
                continue
            else:
                logger.info("%s: rlnli %s", title, step.command)
                self._perform(step, command)
            output = step.output(self._out)
            yield f"{step.name}: {_headline_figures(output) if step.is_scores else output}"
        if any(step.trains for step in steps):
            yield tensorboard_hint(self._out)

    def _perform(self, step: Step, command: Command) -> None:
        self._record.steps[step.name] = step.described()
        self._record.inputs[step.name] = at_start = self._fingerprinter.of(command)
        self._record.write(self._out)
        try:
            with resumable():
                if step.prints_its_output:
                    output = step.output(self._out)
                    with new_file(output) as path, path.open("w", encoding="utf-8") as file:
                        file.writelines(f"{line}\n" for line in command.run())
                else:
                    for line in command.run():
                        logger.info(line)
        finally:  # A hub model has a revision only once the step has fetched it.
            self._record.inputs[step.name] = self._fingerprinter.of(command) | at_start
            self._record.write(self._out)
