"""Trained models that a new run builds on, through --encoder or --init."""

from dataclasses import replace
from pathlib import Path

from rlnli.data.tagging import Provenance
from rlnli.errors import InputError
from rlnli.models.base import Network, PairModel
from rlnli.models.blueprint import Blueprint
from rlnli.models.srl import RoleModel
from rlnli.saved.ensembles import load_members
from rlnli.saved.models import find_labeller, find_model, load_model
from rlnli.tasks.pairs.splits import Splits


def load_encoder(path: Path) -> tuple[Blueprint, Network]:
    blueprint, network = load_model(path)
    if blueprint.backbone:
        raise InputError(
            f"{path} holds a transformer. A matcher reads its states through "
            f"embedder.contextual={find_model(path)}, and its answers through 'rlnli teach'."
        )
    if not isinstance(network, PairModel):
        raise InputError(
            f"{path} holds the model {blueprint.name}. --encoder takes a run of 'rlnli pretrain', "
            "or a matcher's."
        )
    if getattr(blueprint.model, "encoder_only", False):
        raise InputError(f"{path} was trained with model.encoder_only, so it has no token states.")
    return blueprint, network


def load_start(path: Path, model: str) -> tuple[Blueprint, Network]:
    """Open the model that a run starts from. Each member of him takes its own kind."""
    members = load_members(path)
    alike = [member for member in members if member.blueprint.name == model]
    if isinstance(members[0].network, RoleModel):
        raise InputError(f"{path} holds a role labeller. --init takes a model of pairs, or dcn.")
    if len(alike) != 1:
        advice = " Between different models, use --encoder." * isinstance(
            members[0].network, PairModel
        )
        raise InputError(
            f"--init needs one {model} model, and {path} holds "
            f"{' and '.join(member.blueprint.name for member in members)}.{advice}"
        )
    return alike[0].blueprint, alike[0].network


def annotators_for(
    columns: list[str], splits: Splits, source: Blueprint | None
) -> dict[str, Provenance]:
    """Record who fills each column. A source goes on reading those that it learnt from."""
    inherited = source.annotators if source else {}
    for column, record in inherited.items():
        if splits.annotators.get(column, record).checksum != record.checksum:
            raise InputError(
                f"The corpus has {column} from another annotator than the pretrained model's. "
                "Use the corpus without it: the model then annotates for itself."
            )
    known = splits.annotators | inherited
    records = {column: known[column] for column in columns if column in known}
    if "srl" in records:  # The model will hold a copy of its labeller, so that must be here.
        records["srl"] = replace(records["srl"], path=str(find_labeller(records["srl"])))
    return records
