"""``rlnli run``: a recipe's steps in order, with the finished ones skipped."""

import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Any

from pipelines.readers.folders import folder_digest
from pipelines.recipes.fingerprint import Fingerprint, Fingerprinter, first_change
from pipelines.recipes.recipe import TRAINING_COMMANDS, StepSpec, load_recipe, recipe_notes
from pipelines.steps import Step
from pipelines.steps.evaluate import Evaluate
from pipelines.steps.predict import Predict
from rlnli.corpus.storage import open_corpus
from rlnli.errors import InputError
from rlnli.saved.hub_classifier import is_hub_classifier
from rlnli.saved.run_folder import RunFolder, tensorboard_hint
from rlnli.settings import parse_assignments
from rlnli.support.files import read_record, read_versioned
from rlnli.support.outputs import new_file, require_vacant, write_json
from rlnli.support.processes import require_one_process

logger = logging.getLogger(__name__)

FORMAT_VERSION = 2
_RECORD = "recipe.json"


def _described(spec: StepSpec) -> dict[str, str]:
    given = {"command": spec.command, **spec.options}
    return {key: str(value) for key, value in given.items() if value is not None}


def _lacks_test_split(step: Step) -> bool:
    return (
        isinstance(step, Evaluate | Predict)
        and step.split is None
        and step.data is not None
        and step.data.is_dir()
        and "test" not in open_corpus(step.data)
    )


def _headline_figures(scores: Path) -> str:
    figures = read_record(scores).items()
    return json.dumps({name: own for name, own in figures if not isinstance(own, dict | list)})


@dataclass
class Run:
    recipe: str
    out: Path
    assignments: Sequence[str]

    def check(self) -> None:
        require_one_process("run")
        self._specs = load_recipe(self.recipe, parse_assignments(self.assignments))
        self._outputs = {spec.name: spec.output(self.out) for spec in self._specs}
        self._record = self._read_record()
        self._pending: dict[str, Step] = {}
        self._fingerprinter = Fingerprinter(self.out)
        for spec in self._specs:
            try:
                if spec.output(self.out).exists():
                    self._require_unchanged(spec)
                if not self._is_finished(spec):
                    step, _ = spec.build(self.out, self._outputs)
                    self._pending[spec.name] = step
                    step.check()
                    self._require_paths(step)
            except InputError as error:
                raise InputError(f"Step {spec.name}: {error}") from error

    def _require_paths(self, step: Step) -> None:
        """Every path that a step holds must exist, unless the recipe is going to make it."""
        for value in vars(step).values():
            for path in value if isinstance(value, list) else [value]:
                if not isinstance(path, Path) or path.exists() or is_hub_classifier(path):
                    continue
                if not any(map(path.is_relative_to, self._outputs.values())):
                    raise InputError(f"{path} does not exist.")

    def _read_record(self) -> dict[str, Any]:
        if not (self.out / _RECORD).exists():
            require_vacant(self.out, "It holds no recipe to go on with. Choose another --out.")
            return {"format_version": FORMAT_VERSION, "steps": {}, "inputs": {}}
        record = read_versioned(self.out / _RECORD, FORMAT_VERSION)
        return {"inputs": {}} | record | {"format_version": FORMAT_VERSION}

    def _fingerprint(self, spec: StepSpec) -> Fingerprint:
        return self._fingerprinter.of(*spec.build(self.out, self._outputs))

    def _changed_input(self, spec: StepSpec) -> str | None:
        # Version 1 knows a step's data files alone, with or without hidden ones.
        for name, recorded in self._record.get("digests", {}).pop(spec.name, {}).items():
            digests = (folder_digest(Path(name), hidden=hidden) for hidden in (False, True))
            if Path(name).exists() and recorded not in digests:
                return name
        try:
            now = self._fingerprint(spec)
        except InputError:  # Its file of settings is gone or broken, which is a change.
            if spec.name in self._record["inputs"]:
                raise
            return None
        return first_change(self._record["inputs"].setdefault(spec.name, now), now)

    def _require_unchanged(self, spec: StepSpec) -> None:
        output, now = spec.output(self.out), _described(spec)
        before = self._record["steps"].get(spec.name)
        remedy = f"Choose another --out, or remove {output}."
        if before is None:
            raise InputError(f"{output} was not made by this recipe. {remedy}")
        for key in sorted(before.keys() | now.keys()):
            if before.get(key) != now.get(key):
                was, given = before.get(key, "unset"), now.get(key, "unset")
                raise InputError(f"{key} was {was} and is now {given}. {remedy}")
        for name in self._pending:
            if any(name in Template(value).get_identifiers() for value in now.values()):
                raise InputError(f"it used step {name}, which has to run again. {remedy}")
        if changed := self._changed_input(spec):
            raise InputError(f"{changed} has changed. {remedy}")

    def _is_finished(self, spec: StepSpec) -> bool:
        output = spec.output(self.out)
        if spec.command == "train-stanza":
            return (output / "resources.json").exists()
        return RunFolder(output).finished if spec.command in TRAINING_COMMANDS else output.exists()

    def run(self) -> Iterator[str]:
        for note in recipe_notes(self.recipe):
            logger.info(note)
        write_json(self.out / _RECORD, self._record)
        for number, spec in enumerate(self._specs, start=1):
            title = f"[{number}/{len(self._specs)}] {spec.name}"
            step = self._pending.get(spec.name)
            if step is None:
                logger.info("%s: already done", title)
            elif _lacks_test_split(step):
                logger.info("%s: skipped, because the corpus has no test split", title)
                continue
            else:
                logger.info("%s: rlnli %s", title, spec.command)
                self._record_start(spec)
                try:
                    self._perform(spec, step)
                finally:
                    self._record_downloads(spec)
            output = spec.output(self.out)
            if spec.command == "evaluate":
                yield f"{spec.name}: {_headline_figures(output)}"
            else:
                yield f"{spec.name}: {output}"
        if any(spec.command in TRAINING_COMMANDS for spec in self._specs):
            yield tensorboard_hint(self.out)

    def _record_start(self, spec: StepSpec) -> None:
        self._record["steps"][spec.name] = _described(spec)
        self._record["inputs"][spec.name] = self._fingerprint(spec)
        self._record.get("digests", {}).pop(spec.name, None)
        write_json(self.out / _RECORD, self._record)

    def _record_downloads(self, spec: StepSpec) -> None:
        """A hub model has a revision only once the step has fetched it."""
        inputs = self._record["inputs"]
        inputs[spec.name] = self._fingerprint(spec) | inputs[spec.name]
        write_json(self.out / _RECORD, self._record)

    def _perform(self, spec: StepSpec, step: Step) -> None:
        if isinstance(step, Evaluate):
            step.as_json = True
        if spec.prints_its_output:
            with new_file(spec.output(self.out)) as path, path.open("w", encoding="utf-8") as file:
                file.writelines(f"{line}\n" for line in step.run())
            return
        try:
            for line in step.run():
                logger.info(line)
        except KeyboardInterrupt as stop:
            raise KeyboardInterrupt("Run the same command again to go on.") from stop
