"""The arguments that several commands share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def files_option(help: str) -> Any:
    return Option(metavar="FILE", help=f"{help} May be repeated.")


CorpusOut = Annotated[Path, Option(metavar="CORPUS", help="The new corpus's folder.")]
RunOut = Annotated[Path, Option(metavar="RUN", help="The new run's folder.")]
TableOut = Annotated[
    Path | None,
    Option(metavar="FILE", help="A new .csv, .parquet or .jsonl: your columns, and the answers."),
]
ZeroShot = Annotated[
    str | None,
    Option(metavar="A,B,...", help="Let an inference model sort single texts into these."),
]
Template = Annotated[
    str | None,
    Option(metavar="TEXT", help="For zero-shot.  [default: 'This text is about {}.']"),
]
Corpus = Annotated[Path, Argument(metavar="CORPUS", help="A folder made by prepare or mine.")]
Model = Annotated[str, Argument(metavar="RUN", help="A run, or the model folder from one.")]
Assignments = Annotated[
    Mapping[str, Any],
    Argument(metavar="[KEY=VALUE]...", help="Settings, such as vectors=FILE or model.hidden=100."),
]
Preset = Annotated[
    str | None, Option(metavar="NAME", help="'paper' for the published sizes and optimiser.")
]
ConfigFile = Annotated[Path | None, Option(metavar="FILE", help="Settings in YAML.")]
Resume = Annotated[bool, Option("--resume", help="Go on from the last checkpoint in --out.")]
StanzaFolder = Annotated[
    Path | None,
    Option(metavar="FOLDER", help="Stanza models.  [default: $RLNLI_STANZA, or stanza's own]"),
]
MovedStanza = Annotated[
    Path | None,
    Option(metavar="FOLDER", help="The stanza models that the model reads from, if they moved."),
]
WorkerCount = Annotated[
    int | None, Option(min=1, help="Processes.  [default: one a core; with models, at most 8]")
]
AsCheck = Annotated[
    bool, Option("--check", help="Read documents and claims, as a column 'document' also asks.")
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
SplitSeed = Annotated[int, Option(help="Seeds the split.")]
DevSplit = Annotated[
    str | None, Option(metavar="NAME", help="The split of a corpus to read.  [default: dev]")
]
SplitName = Annotated[
    str | None, Option(metavar="NAME", help="The split of a corpus to read.  [default: test]")
]


def read_settings(config: Path | None, assignments: Mapping[str, Any]) -> dict[str, Any]:
    from rlnli.settings import flatten
    from rlnli.support.yaml_files import read_yaml

    return flatten(read_yaml(config) if config else {}) | dict(assignments)


def model_source(given: str) -> str | Path:
    """``hf:OWNER/NAME`` is no path: Windows would turn its slash, and any system tidy it."""
    return given if given.startswith("hf:") else Path(given)


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def categories_of(zero_shot: str | None) -> tuple[str, ...] | None:
    return None if zero_shot is None else tuple(names(zero_shot))
