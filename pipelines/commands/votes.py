"""The commands that make a model's probabilities honest, and pass them on."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from pipelines.commands.file_flags import reads_labels
from pipelines.commands.options import DevSplit, Model, MovedStanza, model_source
from pipelines.steps import Step

if TYPE_CHECKING:
    from rlnli.data.rows.options import ReadOptions


@reads_labels("data")
def calibrate(
    options: "ReadOptions",
    model: Model,
    data: Annotated[
        Path, Argument(metavar="FILE_OR_CORPUS", help="Labelled pairs that it was not trained on.")
    ],
    out: Annotated[
        Path | None, Option(metavar="RUN", help="Write a copy here.  [default: in place]")
    ] = None,
    split: DevSplit = None,
    keep_temperature: Annotated[
        bool, Option("--keep-temperature", help="Fit thresholds alone.")
    ] = False,
    threshold: Annotated[
        Literal["f1", "accuracy"] | None,
        Option(help="With two labels: decide at the probability that gives the best score."),
    ] = None,
    accuracy: Annotated[
        float | None, Option(metavar="SHARE", help="Abstain until the rest is this accurate.")
    ] = None,
    coverage: Annotated[
        float | None, Option(metavar="SHARE", help="Answer this share, and abstain on the rest.")
    ] = None,
    stanza: MovedStanza = None,
    prior: Annotated[
        float | None,
        Option(metavar="VOTES", help="Added to each row with several votes.  [default: 0.35]"),
    ] = None,
) -> Step:
    """Fit a temperature, and thresholds to decide or abstain by, and save them with the model."""
    from pipelines.steps.calibrate import Calibrate

    return Calibrate(
        model_source(model),
        data,
        options,
        out,
        split,
        keep_temperature,
        threshold,
        accuracy,
        coverage,
        stanza,
        prior,
    )
