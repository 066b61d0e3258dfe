"""``rlnli export``: a model as ONNX, compared with the original on labelled pairs."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pipelines.flags.reading import ReadsLabels
from pipelines.flags.shared import DevSplit, Model, MovedStanza, model_source
from rlnli.errors import InputError, import_extra


@dataclass(kw_only=True)
class Export(ReadsLabels):
    """Write a model as ONNX, which predicts without torch."""

    model: Model
    out: Annotated[Path, Option(metavar="FOLDER", help="The export.")]
    data: Annotated[
        Path | None,
        Argument(metavar="[FILE_OR_CORPUS]", help="Labelled pairs to compare it with the run on."),
    ] = None
    int8: Annotated[bool, Option("--int8", help="Store weights in 8 bits.")] = False
    crowd_only: Annotated[
        bool, Option("--crowd-only", help="Leave out what the model knows of each annotator.")
    ] = False
    split: DevSplit = None
    stanza: MovedStanza = None

    def check(self) -> None:
        from rlnli.support.outputs import require_vacant

        require_vacant(self.out)
        for module in ("onnx", "onnxruntime"):
            import_extra(module, extra="onnx")
        if (self.split or self.options.names_columns_or_labels) and not self.data:
            raise InputError("--split and the flags for columns need data. Name it after the run.")

    def run(self) -> Iterator[str]:
        from pipelines.readers.scored import source_at
        from pipelines.reports.exports import comparison_lines
        from rlnli.export.runtime import open_export
        from rlnli.export.writing import write_card, write_export
        from rlnli.loading import load
        from rlnli.saved.model_folder import from_unfinished_run
        from rlnli.support.outputs import new_folder
        from rlnli.tasks.pairs.labelled import LabelledPairs
        from rlnli.tasks.pairs.predictor import require_labels

        if self.data and not self.data.exists():
            raise InputError(f"{self.data} does not exist.")
        unfinished = from_unfinished_run(self.model)  # First, since training may end meanwhile.
        opened = load(model_source(self.model), device="cpu", stanza=self.stanza)
        model = require_labels(opened, "export")
        model = model.crowd_only() if self.crowd_only else model
        with new_folder(self.out) as folder:
            gap = write_export(folder, model, self.stanza, int8=self.int8)
            checks = [f"In float32, the graph's probabilities are within {gap:.0e} of torch's."]
            if self.data:
                data = LabelledPairs(source_at(self.data, self.options, self.split, "dev"))
                exported = open_export(folder, self.stanza)
                checks += comparison_lines(data.answers_of(model), data.answers_of(exported))
            elif self.int8:
                checks.append("What int8 costs is not measured: name labelled pairs after the run.")
            write_card(folder, checks, unfinished=unfinished)
        yield from checks
        size = sum(file.stat().st_size for file in self.out.rglob("*") if file.is_file())
        yield f"Saved {self.out}: {size / 1e6:.1f} MB."
