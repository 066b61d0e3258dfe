"""``rlnli ensemble``: several trained models as one."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rlnli.errors import InputError
from rlnli.saved.ensembles import save_ensemble
from rlnli.saved.seen import read_seen, write_seen
from rlnli.support.outputs import new_folder


@dataclass
class Ensemble:
    out: Path
    runs: list[Path]

    def check(self) -> None:
        if len(self.runs) < 2:
            raise InputError("An ensemble needs two or more runs.")

    def run(self) -> Iterator[str]:
        with new_folder(self.out) as folder:
            save_ensemble(folder / "model", self.runs)
            write_seen(folder, map(read_seen, self.runs))
        yield f"Saved {self.out / 'model'}, the mean of {len(self.runs)} models."
