"""What each ``auto`` comes to. It is settled here, once, before a network is built."""

import logging
from collections.abc import Mapping
from typing import Any

from rlnli.data.records import TEACHERS
from rlnli.data.tagging import all_rows_have
from rlnli.errors import InputError
from rlnli.layers.embedder import TAG_WIDTHS
from rlnli.metrics.calibration import usual_prior
from rlnli.models import has_backbone, model_class
from rlnli.models.base import Model, PairModel
from rlnli.models.config import Config, layered_config
from rlnli.settings import flatten
from rlnli.support.precision import training_dtype
from rlnli.tasks import task_named
from rlnli.tasks.splits import Splits
from rlnli.training.sources import Sources

logger = logging.getLogger(__name__)

_UNSETTLED = ("auto", "with-target")
_PRECISIONS = {"torch.float32": "fp32", "torch.bfloat16": "bf16", "torch.float16": "fp16"}


def why_unusable(tag: str, splits: Splits) -> str | None:
    """Raw text must get at prediction what all rows had here."""
    if not (all_rows_have(splits.train, tag) and all_rows_have(splits.dev, tag)):
        return "not every train and dev row has these tags"
    if tag not in splits.annotators:
        return "no annotator is on record that could tag raw text at prediction"
    return None


def _tags(config: Config, splits: Splits) -> dict[str, bool]:
    tags = {}
    for tag in TAG_WIDTHS:
        wish, fault = getattr(config.embedder, tag), why_unusable(tag, splits)
        if wish is True and fault:
            raise InputError(
                f"embedder.{tag}=true cannot be met: {fault}. "
                f"Run: rlnli annotate CORPUS --with {tag}"
            )
        if wish and fault:
            logger.info("embedder.%s is off: %s.", tag, fault)
        tags[f"embedder.{tag}"] = not fault
    return tags


def _shape(config: Config, sources: Sources) -> dict[str, Any]:
    """Answer the keys that depend on the model, and on those that it builds on."""
    name, splits = sources.model, sources.splits
    if has_backbone(name):
        if config.optimizer.lr == "auto":
            logger.info(f"optimizer.lr is {sources.backbone.usual_rate:g} for this backbone.")
        return {"optimizer.lr": sources.backbone.usual_rate}
    if config.init:  # It annotates for itself what the corpus lacks.
        start = sources.start[0]
        return flatten({"model": start.model.model_dump(), "embedder": start.embedder.model_dump()})
    network = model_class(name)
    assert issubclass(network, Model)
    return (
        flatten({"model": network.for_task(config.model, splits.task).model_dump()})
        | _tags(config, splits)
        | _use_of_encoder(network, config, sources)
    )


def _use_of_encoder(network: type[Model], config: Config, sources: Sources) -> dict[str, bool]:
    """Joined to a matcher's input, a marker encoder costs accuracy in inference."""
    encoder, wish = sources.encoder[0], config.embedder
    can_part = issubclass(network, PairModel) and not network.reads_sentences
    if encoder and wish.encoder_apart is True and not can_part:
        raise InputError(
            f"{sources.model} has its own use for an encoder, so embedder.encoder_apart cannot be "
            "true."
        )
    reads_markers = encoder is not None and encoder.name == "marker"
    apart = reads_markers and can_part and wish.encoder_tokens is not True
    if wish.encoder_apart != "auto":
        apart = encoder is not None and wish.encoder_apart
    # As published, DMAN reads a marker encoder's sentence vectors alone.
    without_tokens = apart or (reads_markers and network.reads_sentences)
    return {"embedder.encoder_apart": apart, "embedder.encoder_tokens": not without_tokens}


def settle(sources: Sources, earlier: Mapping[str, Any]) -> tuple[Config, dict[str, Any]]:
    """Return the config without ``auto``, and the values that took its place.

    A resumed run keeps its ``earlier`` values, but for the precision, which is its machine's.
    """
    name, config, splits = sources.model, sources.config, sources.splits
    side, given = task_named(splits.task).training, flatten(config.model_dump())
    settled = {key: value for key, value in earlier.items() if key != "precision"}

    def answer(answers: Mapping[str, Any]) -> Config:
        for key, value in answers.items():
            if given[key] in _UNSETTLED:
                settled.setdefault(key, value)
        return layered_config(name, given, settled)

    config = answer({"precision": _PRECISIONS[str(training_dtype(config.precision))]})
    is_taught = TEACHERS in splits.train.column_names and config.objective.teacher_votes
    target = "votes" if config.objective.learns_votes or is_taught or side.ordered else "gold"
    config = answer(_shape(config, sources) | {"objective.target": target})
    estimator = "sampled" if config.objective.is_sampled else "exact"
    answer({"objective.estimator": estimator, "objective.samples": config.objective.n_samples})
    answer({"calibration_prior": usual_prior(splits.labels, len(splits.dev))})
    if splits.reward:
        answer({"select": "reward"})
    if config.calibrate in _UNSETTLED:  # This and the metric depend on the target.
        answer({"calibrate": side.usual_calibration(splits, config)})
    return answer({"select": side.usual_metric(config.objective)}), settled
