"""The commands that make a run."""

from pathlib import Path
from typing import Annotated

from typer import Option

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
    model: Annotated[str, Option(metavar="NAME", help="dman or esim.")],
    out: RunOut,
    settings: Assignments = None,
    encoder: Annotated[Path | None, Option(metavar="RUN", help="A run of pretrain.")] = None,
    preset: Preset = None,
    config: ConfigFile = None,
    resume: Resume = False,
) -> Step:
    """Train a matcher on a corpus."""
    from pipelines.steps.train import Train

    return Train(out, corpus, model, read_settings(config, settings), encoder, preset, resume)
