"""The command that makes a model ready to be served."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pipelines.commands.file_flags import reads_labels
from pipelines.commands.options import DevSplit, Model, MovedStanza, model_source
from pipelines.steps import Step

if TYPE_CHECKING:
    from rlnli.data.rows.options import ReadOptions


@reads_labels("data")
def export(
    options: "ReadOptions",
    model: Model,
    out: Annotated[Path, Option(metavar="FOLDER", help="The export.")],
    data: Annotated[
        Path | None,
        Argument(metavar="[FILE_OR_CORPUS]", help="Labelled pairs to compare it with the run on."),
    ] = None,
    int8: Annotated[bool, Option("--int8", help="Store weights in 8 bits.")] = False,
    split: DevSplit = None,
    stanza: MovedStanza = None,
) -> Step:
    """Write a model as ONNX, which predicts without torch."""
    from pipelines.steps.export import Export

    return Export(out, model_source(model), data, options, split, int8, stanza)
