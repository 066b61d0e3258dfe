"""How released runs and models behaved before a key came. A key's default is free to change."""

from collections.abc import Mapping
from typing import Any

_OF_ALL = {
    "accumulation": 1,
    "by_question": False,
    "calibrate": "auto",
    "calibration_prior": 0.35,
    "init": None,
    "per_annotator": False,
    "task": None,
    "vectors_encoding": "utf-8",
    "embedder.character_limit": 16,
    "embedder.character_model": "cnn",
    "embedder.character_width": 16,
    "embedder.contextual": None,
    "embedder.contextual_layers": 4,
    "embedder.dropout": 0.0,
    "embedder.encoder_apart": False,
    "embedder.encoder_tokens": "auto",
    "embedder.fixed_copy": False,
    "embedder.hide_words": 0.0,
    "embedder.match_flags": 3,
    "embedder.pos_width": 30,
    "embedder.similarity": False,
    "embedder.srl": False,
    "embedder.zero_unknown": False,
    "objective.consistency_weight": 0.0,
    "objective.ignore_annotators": [],
    "objective.max_votes": None,
    "objective.order_weight": 0.0,
    "objective.reconstruction_weight": 1.0,
    "objective.smoothing": 0.05,
    "objective.target": "auto",
    "objective.teacher_votes": 1.0,
    "objective.vote_weighting": 0.0,
    "optimizer.decay": 0.5,
    "optimizer.decay_every": 10,
    "optimizer.eps": 1e-8,
    "optimizer.weight_decay": 0.0,
}
_BY_MODEL: dict[str, dict[str, Any]] = {
    name: {"model.symmetric": False} for name in ("dman", "esim", "him", "marker", "tree-esim")
}


def with_old_values(model: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Add the dotted keys that came after the release that stored ``settings``."""
    old = _OF_ALL | _BY_MODEL.get(model, {})
    return {**settings, **{key: value for key, value in old.items() if key not in settings}}
