"""What a task says of its schema, how rows become its records, and its card."""

from typing import Protocol


class CorpusSide(Protocol):
    """Made from its task."""
