"""A trained role labeller as an annotator."""

import os
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import Any

from annotators.workers import once_per_worker
from rlnli.data.tagging import Texts
from rlnli.errors import InputError
from rlnli.loading import load
from rlnli.saved.model_folder import find_model, model_checksum
from rlnli.support.wording import either
from rlnli.tasks.roles.predictor import Labeller

_REVISION = 1  # Raise it when the same labeller comes to give other frames.


def _how_to_get_one() -> str:
    named = either(shell="--labeller runs/srl, or RLNLI_LABELLER", python="RLNLI_LABELLER")
    return (
        "Roles need a labeller, which is trained once, in the shell:\n"
        "  rlnli prepare up-ewt --out data/up-ewt\n"
        "  rlnli train data/up-ewt --model srl --out runs/srl vectors=glove.840B\n"
        f"Then name it with {named}."
    )


class RoleAnnotator:
    def __init__(self, run: Path | None = None, device: str | None = None) -> None:
        self._run, self._device = run or os.environ.get("RLNLI_LABELLER"), device

    def __reduce__(self) -> tuple[Any, ...]:
        return once_per_worker, (RoleAnnotator, self.folder, self._device)

    @cached_property
    def folder(self) -> Path:
        if not self._run:
            raise InputError(_how_to_get_one())
        try:
            return find_model(Path(self._run).expanduser()).absolute()
        except InputError as error:
            raise InputError(f"{error} {_how_to_get_one()}") from error

    @cached_property
    def labeller(self) -> Labeller:
        model = load(self.folder, device=self._device)
        if not isinstance(model, Labeller):
            raise InputError(f"{self._run} holds no role labeller. {_how_to_get_one()}")
        return model

    @cached_property
    def _checksum(self) -> str:
        _ = self.labeller  # Another kind of model must not pass for one.
        return model_checksum(self.folder)

    def checksum(self, column: str) -> str:
        return self._checksum

    def version(self, column: str) -> str:
        return f"{self._checksum}-{_REVISION}"

    def annotate(self, texts: Texts, columns: Collection[str]) -> dict[str, list[Any]]:
        return {"srl": self.labeller.frames(texts)}
