"""What a task says of its predictor, and how that is scored."""

from typing import Protocol


class PredictingSide(Protocol):
    """Made from its task."""
