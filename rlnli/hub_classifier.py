"""``hf:NAME``: a Hugging Face classifier, used as it comes."""

from pathlib import Path

from rlnli.backbone import Backbone
from rlnli.blueprint import around_backbone
from rlnli.data.pretrained import shareable_name
from rlnli.ensemble import Member
from rlnli.errors import InputError
from rlnli.markdown import escape
from rlnli.models.transformer import TransformerSettings
from rlnli.saved_model import save_model

HUB_PREFIX = "hf:"


def is_hub_classifier(path: object) -> bool:
    return str(path).startswith(HUB_PREFIX)


def open_hub_classifier(path: object) -> Member:
    name = str(path).removeprefix(HUB_PREFIX)
    backbone = Backbone.open(name)
    if len(backbone.labels) < 2:
        raise InputError(
            f"{name} has no head over two or more labels. Train one: rlnli train CORPUS --model "
            f"transformer model.backbone={name}"
        )
    backbone.model.config.id2label = dict(enumerate(label.lower() for label in backbone.labels))
    backbone.model.config.label2id = {label: row for row, label in enumerate(backbone.labels)}
    blueprint, network = around_backbone(
        backbone,
        TransformerSettings(backbone=shareable_name(name)),
        labels=backbone.labels,
        task="nli",
        max_length=backbone.tokenizer.model_max_length,
    )
    return Member(blueprint, network, 1.0)


def save_hub_classifier(path: object, folder: Path) -> None:
    blueprint, network, *_ = open_hub_classifier(path)
    name = escape(blueprint.model.model_dump()["backbone"])
    card = f"# An rlnli model: transformer\n\nThe weights of {name}. Open it with `rlnli.load`.\n"
    save_model(folder, blueprint, network.state_dict(), card)
