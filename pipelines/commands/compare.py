"""The command that compares runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pipelines.commands import command_class
from pipelines.commands.file_flags import reads_labels
from pipelines.commands.options import Preset, SplitName, names
from pipelines.steps import Step
from rlnli.errors import InputError

if TYPE_CHECKING:
    from rlnli.data.rows.options import ReadOptions


@reads_labels("on")
def compare(
    options: "ReadOptions",
    arguments: Annotated[
        list[str] | None,
        Argument(
            metavar="[RUN]... | [KEY=VALUE]...",
            help="Finished runs; or with --train, settings for every run.",
        ),
    ] = None,
    on: Annotated[
        Path | None,
        Option(metavar="FILE_OR_CORPUS", help="Labelled pairs to score on.  [default: their dev]"),
    ] = None,
    split: SplitName = None,
    baseline: Annotated[
        str | None, Option(metavar="NAME", help="The row to test against.  [default: the first]")
    ] = None,
    metrics: Annotated[str, Option(metavar="A,B,...", help="The table's columns.")] = "",
    out: Annotated[
        Path | None, Option(metavar="FOLDER", help="Gets the tables, the plot and a grid's runs.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    train: Annotated[
        Path | None, Option(metavar="CORPUS", help="Train a grid on this corpus, or go on with it.")
    ] = None,
    model: Annotated[str | None, Option(metavar="NAME", help="The grid's model.")] = None,
    preset: Preset = None,
    vary: Annotated[
        list[str] | None,
        Option(metavar="KEY=A,B,...", help="Try each value. Repeated, it gives every combination."),
    ] = None,
    grid: Annotated[
        Path | None, Option(metavar="FILE", help="YAML with a name and its settings for each row.")
    ] = None,
    seeds: Annotated[
        int | None, Option(min=1, help="Runs for each row, with seeds from 0.  [default: 3]")
    ] = None,
) -> Step:
    """Compare finished runs, or train a grid of settings over several seeds and compare those."""
    from pipelines.recipes.grid import Grid, variants_of
    from pipelines.steps.compare import Compare
    from rlnli.settings import parse_assignments

    if train is None:
        if model or preset or vary or grid or seeds:
            raise InputError("--model, --preset, --vary, --grid and --seeds need --train CORPUS.")
        runs = [Path(argument) for argument in arguments or ()]
        return Compare(runs, None, on, options, split, baseline, names(metrics), out, as_json)
    if out is None:
        raise InputError("--train needs --out, for the runs.")
    common = {key: value for key, value in (("model", model), ("preset", preset)) if value}
    variants = variants_of(common | parse_assignments(arguments or ()), grid, vary or [])
    plan = Grid(command_class("train"), train, variants, seeds or 3, out)
    return Compare([], plan, on, options, split, baseline, names(metrics), out, as_json)
