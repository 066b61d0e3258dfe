"""Typed settings: the sections that all models share, and how sources of values combine."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, TypeVar, get_args

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from rlnli.errors import InputError, suggest


class Settings(BaseModel):
    """A section of settings that rejects unknown keys."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _choice_in_any_case(cls, value: object, info: ValidationInfo) -> object:
        kind = cls.model_fields[info.field_name or ""].annotation
        choices = [choice for part in (kind, *get_args(kind)) for choice in get_args(part)]
        return value.lower() if isinstance(value, str) and value.lower() in choices else value


class EmbedderSettings(Settings):
    width: int = Field(default=100, ge=1)
    """Width of word vectors learnt from nothing. A vector file sets its own."""
    tune_words: bool = False
    """Fine-tune the vectors from the file. Vectors learnt from nothing always train."""
    keep_words: int = Field(default=100_000, ge=0)
    """Words from the top of the vector file that the model keeps, besides the corpus's own."""
    fixed_copy: bool = False
    """Keep a fixed copy of the file's vectors beside the fine-tuned ones."""
    zero_unknown: bool = False
    """Start the vectors of words that the file lacks at zero, not at random."""
    dropout: float = Field(default=0.0, ge=0, lt=1)
    """Drop rate on the word vectors, before any dropout of the model's own."""
    hide_words: float = Field(default=0.0, ge=0, lt=1)
    """The share of tokens whose word vector is zeroed in training. Their other features stay."""
    characters: bool = False
    """Add a vector made from each word's characters."""
    character_model: Literal["cnn", "three-cnn", "bilstm"] = "cnn"
    """What reads them: kernels of 5, kernels of 1, 3 and 5, or a BiLSTM."""
    character_width: int = Field(default=16, ge=1)
    """Width of a character's embedding."""
    character_filters: int = Field(default=100, ge=1)
    """Width of the vector made from the characters."""
    character_limit: int = Field(default=16, ge=5, le=256)
    """Characters read of each word."""
    match: bool = False
    """Add three flags: the other text has this word, its lower-case form, its lemma or stem."""
    match_flags: int = Field(default=3, ge=1, le=3)
    """How many of those flags to add, in that order."""
    similarity: bool = False
    """Add the cosine between a word's vector and the nearest one in the other text."""
    pos: bool | Literal["auto"] = False
    """Embed POS tags. With auto, only if all rows have them from a known annotator."""
    pos_width: int = Field(default=30, ge=1)
    """Width of a POS tag's embedding."""
    ner: bool | Literal["auto"] = False
    """Embed entity tags, under the same rule."""
    srl: bool | Literal["auto"] = False
    """Embed the role tags of each text's richest frame, under the same rule."""
    tune_encoder: bool = True
    """Fine-tune the encoder given by --encoder. False freezes it."""
    encoder_tokens: bool | Literal["auto"] = "auto"
    """Add the encoder's token states. auto does, unless it learns apart or DMAN reads markers."""
    encoder_apart: bool | Literal["auto"] = "auto"
    """Train the encoder's own answer apart, and let dev weigh it. auto does for markers."""
    contextual: str | None = None
    """A Hugging Face encoder, by name or folder, whose frozen states are added to each token."""
    contextual_layers: int = Field(default=4, ge=1)
    """How many of its layers are mixed, evenly spaced from the top down to its embeddings."""


class ModelSettings(Settings):
    hidden: int = Field(default=128, ge=1)
    """Hidden size of each LSTM direction."""
    dropout: float = Field(default=0.25, ge=0, lt=1)
    """Drop rate between layers."""


class PairSettings(ModelSettings):
    symmetric: bool = False
    """Train on either order of the texts, and answer with the mean of both orders."""


SHARE_REWARDS = ("brier", "log-ratio")  # At their optimum, a model gives the target's shares.
VOTE_REWARDS = ("agreement", *SHARE_REWARDS)
# Spans and orderings are many, and drawing one costs next to nothing beside the network's pass.
_USUAL_SAMPLES = {"f1": 32, "map": 128, "custom": 16}


class ObjectiveSettings(Settings):
    reward: Literal["none", "agreement", "brier", "log-ratio", "f1", "map", "custom"] = "none"
    """What an answer earns. f1 pays spans, map orderings, and custom is Python's reward=."""
    target: Literal["auto", "gold", "votes", "consensus"] = "auto"
    """What cross-entropy aims at. auto is votes with brier, log-ratio or a teacher, else gold."""
    ce_weight: float = Field(default=0.2, ge=0, le=1)
    """Weight of cross-entropy when there is a reward, which gets the rest."""
    estimator: Literal["auto", "sampled", "exact"] = "auto"
    """REINFORCE on drawn answers, or a sum over all labels. auto sums for the rewards on votes."""
    samples: PositiveInt | Literal["auto"] = "auto"
    """Answers drawn for each row. auto: 128 for map, 32 for f1, 16 for custom, else 4."""
    consistency_weight: float = Field(default=0.0, ge=0)
    """Weight of the gap between two passes under different dropout. It doubles the work."""
    order_weight: float = Field(default=10.0, ge=0)
    """On an ordered scale, the weight of the ranked probability score. 0 ignores the order."""
    smoothing: float = Field(default=0.05, gt=0, lt=1)
    """The share that the log-ratio reward spreads evenly over the labels."""
    vote_weighting: float = Field(default=0.0, ge=0, le=1)
    """A row's weight is its number of votes to this power. At 1, every vote counts the same."""
    max_votes: int | None = Field(default=None, ge=1)
    """Keep at most this many votes of each training row, drawn by the seed."""
    ignore_annotators: list[str] = []
    """Annotators whose votes are left out of train and dev, with commas between them."""
    teacher_votes: float = Field(default=1.0, ge=0)
    """How many votes each teacher's probabilities count as."""
    reconstruction_weight: float = Field(default=1.0, ge=0)
    """Weight of the reconstruction error of DRCN's autoencoders."""

    @field_validator("ignore_annotators", mode="before")
    @classmethod
    def _as_names(cls, value: object) -> list[str]:
        given = value if isinstance(value, list | tuple | set) else str(value).split(",")
        return [] if value is None else sorted({str(name).strip() for name in given} - {""})

    @property
    def is_sampled(self) -> bool:
        by_reward = self.estimator == "auto" and self.reward in _USUAL_SAMPLES
        return self.estimator == "sampled" or by_reward

    @property
    def n_samples(self) -> int:
        return _USUAL_SAMPLES.get(self.reward, 4) if self.samples == "auto" else self.samples

    @property
    def learns_votes(self) -> bool:
        by_reward = self.target == "auto" and self.reward in SHARE_REWARDS
        return self.target in ("votes", "consensus") or by_reward


class OptimizerSettings(Settings):
    name: Literal["adam", "adamw", "adamax", "adadelta", "rmsprop", "sgd"] = "adam"
    """The update rule."""
    lr: PositiveFloat | Literal["auto"] = 3e-3
    """Learning rate; the peak, under one-cycle. For transformer, auto suits its backbone."""
    eps: float = Field(default=1e-8, gt=0)
    """The small constant in the update rule's denominator."""
    schedule: Literal["one-cycle", "constant", "halve", "plateau", "restarts", "step"] = "one-cycle"
    """halve acts if dev falls, plateau if it sets no record. restarts adds a cycle each epoch."""
    decay: float = Field(default=0.5, gt=0, le=1)
    """What plateau, restarts and step multiply the learning rate by."""
    decay_every: int = Field(default=10, ge=1)
    """Epochs between the cuts of step."""
    weight_decay: float = Field(default=0.0, ge=0)
    """L2 penalty on all but embedding tables. Under adamw, decay apart from the gradient."""
    clip: float = Field(default=5.0, gt=0)
    """Largest gradient norm."""


def flatten(nested: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    """Turn ``{"a": {"b": 1}}`` into ``{"a.b": 1}``."""
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def describe_keys(schema: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield each dotted key of a schema with its help text."""
    for name, field in schema.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            yield from describe_keys(field.annotation, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", field.description or ""


S = TypeVar("S", bound=BaseModel)


def validate(schema: type[S], values: Mapping[str, Any]) -> S:
    """Build settings from dotted keys, or raise one error that lists every fault."""
    known = dict(describe_keys(schema))
    faults = []
    nested: dict[str, Any] = {key.split(".")[0]: {} for key in known if "." in key}
    for key, value in values.items():
        if key in nested and value is None:
            continue  # A YAML section with nothing under it.
        if key not in known:
            in_a_section = [name for name in known if name.endswith(f".{key}")]
            faults.append(f"Unknown key '{key}'. {suggest([*in_a_section, key][0], known)}")
            continue
        section, _, name = key.rpartition(".")
        (nested[section] if section else nested)[name] = value
    try:
        settings = schema.model_validate(nested)
    except ValidationError as error:
        by_key: dict[str, list[str]] = {}
        for fault in error.errors():
            place = ".".join(map(str, fault["loc"]))
            key = next((name for name in known if f"{place}.".startswith(f"{name}.")), place)
            by_key.setdefault(key, []).append(fault["msg"].removeprefix("Value error, "))
        for key, messages in by_key.items():
            given = f"{key}={values[key]}" if key in values else key
            faults.append(f"{given}: {'; or '.join(messages)}.".removeprefix(": "))
    if faults:
        raise InputError("\n".join(faults))
    return settings


def parse_assignments(assignments: Iterable[str]) -> dict[str, str | None]:
    """Read ``key=value`` arguments. Values stay text until their key's type converts them."""
    values: dict[str, str | None] = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals or not key:
            raise InputError(f"Expected key=value, got '{assignment}'.")
        values[key] = None if value in ("", "null") else value
    return values
