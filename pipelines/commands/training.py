"""The commands that make a run."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pipelines.commands.options import (
    Assignments,
    ConfigFile,
    Corpus,
    Preset,
    Resume,
    RunOut,
    read_settings,
)
from pipelines.steps import Step


def pretrain(
    corpus: Corpus,
    out: RunOut,
    settings: Assignments = None,
    preset: Preset = None,
    config: ConfigFile = None,
    resume: Resume = False,
) -> Step:
    """Train a sentence encoder to predict mined markers."""
    from pipelines.steps.train import Train

    return Train(out, corpus, "marker", read_settings(config, settings), None, preset, resume)


def train(
    corpus: Corpus,
    model: Annotated[str, Option(metavar="NAME", help="One that 'rlnli models' lists.")],
    out: RunOut,
    settings: Assignments = None,
    encoder: Annotated[
        Path | None,
        Option(metavar="RUN", help="A marker encoder or a matcher, whose states the model reads."),
    ] = None,
    preset: Preset = None,
    config: ConfigFile = None,
    resume: Resume = False,
    init: Annotated[
        Path | None, Option(metavar="RUN", help="A run of the same model to start from.")
    ] = None,
) -> Step:
    """Train a matcher, DCN or the role labeller on a corpus."""
    from pipelines.steps.train import Train

    keys = read_settings(config, settings) | ({"init": init} if init else {})
    return Train(out, corpus, model, keys, encoder, preset, resume)


def ensemble(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Runs with the same labels.")],
    out: RunOut,
) -> Step:
    """Join trained models into one that averages their probabilities."""
    from pipelines.steps.ensemble import Ensemble

    return Ensemble(out, runs)
