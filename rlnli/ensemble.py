"""A model folder that holds other models, and answers with the mean of their probabilities."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rlnli.blueprint import Blueprint
from rlnli.errors import InputError
from rlnli.files import read_versioned
from rlnli.markdown import escape, table
from rlnli.models import DCN
from rlnli.models.base import Network
from rlnli.outputs import write_json, write_text
from rlnli.saved_calibration import read_calibration
from rlnli.saved_model import (
    DESCRIPTION,
    ENSEMBLE,
    FORMAT_VERSION,
    copy_model,
    find_model,
    load_model,
)


class Member(NamedTuple):
    blueprint: Blueprint
    network: Network
    share: float  # Of the mean. An ensemble within an ensemble counts as one model.
    temperature: float = 1.0  # Its own, within an ensemble.


def load_members(path: Path, share: float = 1.0) -> list[Member]:
    """Open any model folder. A single model is its own only member."""
    folder = find_model(path)
    description = read_versioned(folder / DESCRIPTION, FORMAT_VERSION)
    if description.get("name") != ENSEMBLE:
        return [Member(*load_model(folder), share)]
    count = description.get("members")
    if not isinstance(count, int) or count < 1:
        raise InputError(f"{folder / DESCRIPTION} is damaged: it does not count its members.")
    folders = (folder / "members" / str(number + 1) for number in range(count))
    return _joined([(part, _as_member(part, share / count)) for part in folders])


def _as_member(path: Path, share: float) -> list[Member]:
    members = load_members(path, share)
    temperature = read_calibration(find_model(path)).temperature
    if temperature == 1:
        return members
    if len(members) > 1:
        raise InputError(
            f"{path} is an ensemble with a temperature of its own. Join its members instead, and "
            "calibrate the result."
        )
    return [members[0]._replace(temperature=temperature)]


def _joined(parts: Sequence[tuple[Path, list[Member]]]) -> list[Member]:
    first_path, (first, *_) = parts[0]
    for path, (member, *_) in parts:
        if member.blueprint.name == DCN:
            raise InputError(f"{path} answers with spans, which cannot be averaged.")
        if member.blueprint.task != first.blueprint.task:
            raise InputError(
                f"{first_path} and {path} cannot be averaged: one was trained for "
                f"{first.blueprint.task}, the other for {member.blueprint.task}."
            )
        differing = set(first.blueprint.labels) ^ set(member.blueprint.labels)
        if differing:
            raise InputError(
                f"{first_path} and {path} cannot be averaged: only one of them has the label "
                f"'{min(differing)}'."
            )
    return [member for _, members in parts for member in members]


def save_ensemble(folder: Path, sources: Sequence[Path]) -> None:
    """Copy the models at ``sources`` into a new model folder."""
    members = _joined([(path, _as_member(path, 1 / len(sources))) for path in sources])
    for number, source in enumerate(sources, start=1):
        if folder.resolve().is_relative_to(find_model(source).resolve()):
            raise InputError(f"An ensemble cannot lie inside its member {source}.")
        copy_model(source, folder / "members" / str(number))
    labels = members[0].blueprint.labels
    rows = [(member.blueprint.name, f"{member.share:.3g}") for member in members]
    write_text(
        folder / "README.md",
        "# An rlnli model: an ensemble\n\nIt averages the answers of these models, each of "
        f"which has a card under `members/`. Open it with `rlnli.load`.\n\n"
        f"{table(['Model', 'Share'], rows)}\n\nLabels: {escape(', '.join(labels))}.\n",
    )
    description = {"name": ENSEMBLE, "labels": labels, "members": len(sources)}
    write_json(folder / DESCRIPTION, {"format_version": FORMAT_VERSION, **description})
