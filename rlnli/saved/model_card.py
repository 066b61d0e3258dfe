"""The README.md of a trained model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rlnli.models.blueprint import Blueprint
from rlnli.saved.cards import TEMPLATES, render

PLAIN = TEMPLATES / "model.md.jinja"


def model_card(
    template: Path,
    blueprint: Blueprint,
    settings: Mapping[str, Any],
    metrics: Mapping[str, Any],
    language: str,
    reasons: Sequence[str] = (),
) -> str:
    """``template`` is the task's. It extends ``PLAIN``, and fills in its blocks."""
    vectors = settings["vectors"]
    # A model is made to be shared, so its card names no folder of the trainer's.
    shown = {**settings, "vectors": Path(vectors).name if vectors else None}
    if blueprint.backbone:
        shown = {k: v for k, v in shown.items() if not k.startswith(("embedder.", "vectors"))}
    values = {"settings": shown, "metrics": metrics, "language": language, "reasons": reasons}
    return render(template, plain=str(PLAIN), blueprint=blueprint, **values)
