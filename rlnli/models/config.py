"""The full configuration of a training run."""

from collections.abc import Mapping
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import Field, NonNegativeFloat, StringConstraints

from rlnli.errors import InputError, suggest
from rlnli.models import model_class
from rlnli.settings import (
    EmbedderSettings,
    ObjectiveSettings,
    OptimizerSettings,
    Settings,
    flatten,
    validate,
)

M = TypeVar("M", bound=Settings)
_Name = Annotated[str, StringConstraints(to_lower=True)]  # Checked against the registry of tasks.


class Config(Settings, Generic[M]):
    seed: int = Field(default=0, ge=0, lt=2**32)
    """Seeds the weights, dropout, batch order and sampling."""
    epochs: int = Field(default=6, ge=1)
    """Passes over the training rows."""
    max_steps: int | None = Field(default=None, ge=1)
    """Stop after this many updates. The schedule still spans all epochs, so --resume can go on."""
    batch_size: int = Field(default=64, ge=1)
    """Pairs, or the labeller's sentences, per update, over all processes."""
    by_question: bool = False
    """In ranking, batch whole questions. A reward on orderings always does."""
    accumulation: int = Field(default=1, ge=1, le=4096)
    """Passes into which a process cuts its share of a batch, to save memory."""
    max_length: int = Field(default=128, ge=1)
    """Tokens read of each text; for transformer, pieces of the pair. dcn reads windows."""
    vectors: str | None = None
    """A GloVe or word2vec text file. Without one, word vectors are learnt from nothing."""
    vectors_encoding: str = "utf-8"
    """That file's encoding, such as cp1252."""
    init: str | None = None
    """A run of the same model whose weights this one starts from. --init sets it."""
    task: _Name | None = None
    """What the labels answer: nli, paraphrase or ranking. By default, the corpus's own."""
    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto"
    """Arithmetic in training. auto takes bf16 on a CPU where it is faster."""
    select: _Name = "auto"
    """The dev metric that picks the weights. auto: map to rank, kl for votes, else accuracy."""
    calibrate: Literal["auto", "none", "dev", "held-out", "with-target"] = "auto"
    """The rows that a temperature is fitted on. auto: if dev has several votes on a row."""
    calibration_prior: NonNegativeFloat | Literal["auto"] = "auto"
    """Votes added to each row with several, to fit a temperature. auto is 0.35 in inference."""
    per_annotator: bool = True
    """If votes name their annotators, also learn what each of those would say."""
    patience: int | None = Field(default=None, ge=1)
    """Stop after this many epochs without a better dev score."""
    checkpoint_every: int = Field(default=1000, ge=1)
    """Updates between checkpoints. Each epoch also ends with one."""
    log_every: int = Field(default=20, ge=1)
    """Updates averaged into each point of the training curves."""
    model: M
    embedder: EmbedderSettings = EmbedderSettings()
    objective: ObjectiveSettings = ObjectiveSettings()
    optimizer: OptimizerSettings = OptimizerSettings()


def config_schema(model: str) -> type[Config]:
    settings = model_class(model).Settings
    return Config[settings]  # type: ignore[valid-type]


def build_config(model: str, preset: str | None, *overrides: Mapping[str, Any]) -> Config:
    """Layer a model's preset and then each mapping of nested or dotted keys."""
    presets = model_class(model).presets
    preset = preset or "default"
    if preset not in presets:
        raise InputError(f"Unknown preset '{preset}'. {suggest(preset, presets)}")
    values = dict(presets[preset])
    rule = layered_config(model, values, *overrides).optimizer.name
    if values.get("optimizer.name") == "adamw" != rule:
        del values["optimizer.weight_decay"]  # As an L2 penalty it would be far too strong.
    return layered_config(model, values, *overrides)


def layered_config(model: str, *layers: Mapping[str, Any]) -> Config:
    values: dict[str, Any] = {}
    for layer in layers:
        values |= flatten(layer)
    return validate(config_schema(model), values)
