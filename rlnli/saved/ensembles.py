"""A model folder that holds other models, and answers with the mean of their probabilities."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rlnli.crowd.opinions import Opinions
from rlnli.errors import InputError
from rlnli.metrics.calibration import Calibration
from rlnli.models.base import Network
from rlnli.models.blueprint import Blueprint
from rlnli.saved.calibration import describe_calibration, read_calibration
from rlnli.saved.cards import CARD, TEMPLATES, render
from rlnli.saved.model_folder import DESCRIPTION, MEMBERS, copy_model, find_model, read_whole, seal
from rlnli.saved.model_record import EnsembleRecord, read_description
from rlnli.saved.models import read_model
from rlnli.saved.opinions import read_opinions
from rlnli.saved.unfinished import is_unfinished, mark_unfinished, warn_if_unfinished
from rlnli.support.outputs import write_text
from rlnli.support.wording import command

logger = logging.getLogger(__name__)


class Member(NamedTuple):
    blueprint: Blueprint
    network: Network
    share: float  # Of the mean. An ensemble within an ensemble counts as one model.
    temperature: float = 1.0  # Its own, within an ensemble.
    opinions: Opinions | None = None


def read_members(folder: Path, share: float = 1.0) -> tuple[list[Member], Calibration]:
    """Open any model folder. A single model is its own only member."""
    calibration, record = read_calibration(folder), read_description(folder)
    if not isinstance(record, EnsembleRecord):
        opinions = read_opinions(folder, len(record.labels))
        return [Member(*read_model(folder, record), share, opinions=opinions)], calibration
    parts = []
    for number in range(1, record.members + 1):
        parts.append(part := folder / MEMBERS / str(number))
        # Through links, a few folders could stand for any number of members.
        if part.is_symlink() or part.parent.is_symlink() or not (part / DESCRIPTION).is_file():
            raise InputError(
                f"{folder / DESCRIPTION} is damaged, or a member is lost: it counts "
                f"{record.members:,}, and {part} is a link or holds no model."
            )
    each = share / record.members
    joined = _joined([(part, _as_member(part, *read_members(part, each))) for part in parts])
    return joined, calibration


def load_calibrated(path: Path) -> tuple[list[Member], Calibration]:
    """Return weights and a calibration that belong together, even while a run replaces them."""
    model = read_whole(path, read_members)
    warn_if_unfinished(find_model(path))
    return model


def load_members(path: Path) -> list[Member]:
    return load_calibrated(path)[0]


def _as_member(path: Path, members: list[Member], calibration: Calibration) -> list[Member]:
    if calibration.temperature == 1:
        return members
    if len(members) > 1:
        raise InputError(
            f"{path} is an ensemble with a temperature of its own. Join its members instead, and "
            "calibrate the result."
        )
    return [members[0]._replace(temperature=calibration.temperature)]


def _joined(parts: Sequence[tuple[Path, list[Member]]]) -> list[Member]:
    first_path, (first, *_) = parts[0]
    for path, (member, *_) in parts:
        if not member.network.can_be_averaged:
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
    """Copy the models at ``sources`` into a model folder that no one reads yet."""
    parts = []
    for source in sources:
        members, calibration = load_calibrated(source)
        shared = [member._replace(share=member.share / len(sources)) for member in members]
        parts.append((source, _as_member(source, shared, calibration)))
        if rules := describe_calibration(calibration.model_copy(update={"temperature": 1.0})):
            logger.warning(
                f"The ensemble keeps the temperature of {source}, but not its thresholds "
                f"({rules}), which do not hold for a mean. Fit new ones with "
                f"{command('calibrate')}."
            )
    members = _joined(parts)
    copies = [folder / MEMBERS / str(number + 1) for number in range(len(sources))]
    for source, copy in zip(sources, copies, strict=True):
        if folder.resolve().is_relative_to(find_model(source).resolve()):
            raise InputError(f"An ensemble cannot lie inside its member {source}.")
        copy_model(source, copy)
    labels = members[0].blueprint.labels
    write_text(
        folder / CARD, render(TEMPLATES / "ensemble.md.jinja", members=members, labels=labels)
    )
    if any(map(is_unfinished, copies)):
        mark_unfinished(folder)
    EnsembleRecord(labels=labels, members=len(sources)).write(folder)
    seal(folder)
