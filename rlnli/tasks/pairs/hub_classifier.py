"""``hf:NAME``: a Hugging Face classifier, used as it comes."""

from pathlib import Path

from rlnli.data.label_space import RELEVANCE
from rlnli.errors import InputError
from rlnli.features.pretrained import shareable_name
from rlnli.models.backbone import Backbone
from rlnli.models.blueprint import around_backbone
from rlnli.models.transformer import TransformerSettings
from rlnli.saved.cards import TEMPLATES, render
from rlnli.saved.ensembles import Member
from rlnli.saved.model_folder import HUB_PREFIX, from_unfinished_run
from rlnli.saved.models import save_model
from rlnli.saved.unfinished import warn_if_unfinished
from rlnli.support.wording import either


def open_hub_classifier(path: object, task: str = "nli") -> Member:
    name = str(path).removeprefix(HUB_PREFIX)
    backbone = Backbone.open(name)
    warn_if_unfinished(Path(name))
    if not backbone.labels:
        how = either(
            shell=f"rlnli train CORPUS --model transformer model.backbone={name}",
            python=f"rlnli.train(..., model='transformer') with the key model.backbone={name}",
        )
        raise InputError(f"{name} has no head over labels. Train one: {how}")
    if backbone.model.config.problem_type == "multi_label_classification":
        raise InputError(f"{name} gives a text a set of tags, and rlnli takes one label a row.")
    task = "ranking" if backbone.reranker_rows else task
    if task == "ranking":
        backbone.keep_rows(RELEVANCE.names, backbone.reranker_rows)
    else:
        backbone.set_head(backbone.head(), [label.lower() for label in backbone.labels])
    blueprint, network = around_backbone(
        backbone,
        TransformerSettings(backbone=shareable_name(name)),
        labels=backbone.labels,
        task=task,
        max_length=backbone.tokenizer.model_max_length,
        one_logit=task == "ranking",
    )
    return Member(blueprint, network, 1.0)


def save_hub_classifier(path: object, folder: Path, task: str) -> None:
    blueprint, network, *_ = open_hub_classifier(path, task)
    card = render(TEMPLATES / "hub.md.jinja", blueprint=blueprint)
    save_model(
        folder, blueprint, network.state_dict(), card, finished=not from_unfinished_run(path)
    )
