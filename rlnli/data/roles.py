"""Semantic roles: frames of spans, and the BIO tags that models read and write."""

from collections.abc import Iterable, Sequence
from typing import TypedDict

OUTSIDE = "O"
PREDICATE = "V"


class Span(TypedDict):
    role: str
    start: int  # The first token.
    end: int  # One past the last.


# One predicate's spans, in order and apart from each other. Exactly one has the role V.
Frame = list[Span]


def predicate_of(frame: Frame) -> int:
    return next(span["start"] for span in frame if span["role"] == PREDICATE)


def frame_fault(frame: Frame, n_tokens: int) -> str | None:
    """Say what keeps a list of spans from being a frame."""
    if sum(span["role"] == PREDICATE for span in frame) != 1:
        return f"a frame needs exactly one span with the role {PREDICATE}"
    free = 0
    for span in frame:
        if not free <= span["start"] < span["end"] <= n_tokens:
            return "a frame's spans must lie within the tokens, in order and without overlap"
        free = span["end"]
    return None


def tag_set(roles: Iterable[str]) -> list[str]:
    """Return O, then B and I of each role with V first. Decoding relies on this order."""
    ordered = [PREDICATE, *sorted(set(roles) - {PREDICATE})]
    return [OUTSIDE, *(f"{prefix}-{role}" for role in ordered for prefix in "BI")]


def tags_of(frame: Frame, n_tokens: int) -> list[str]:
    tags = [OUTSIDE] * n_tokens
    for span in frame:
        for position in range(span["start"], min(span["end"], n_tokens)):
            tags[position] = f"{'B' if position == span['start'] else 'I'}-{span['role']}"
    return tags


def spans_of(tags: Sequence[str], offset: int = 0) -> Frame:
    """Read valid BIO tags, the first of which belongs to the token at ``offset``."""
    spans: Frame = []
    for position, tag in enumerate(tags, start=offset):
        if tag.startswith("B-"):
            spans.append(Span(role=tag[2:], start=position, end=position + 1))
        elif tag != OUTSIDE:
            spans[-1]["end"] = position + 1
    return spans


def richest(frames: Sequence[Frame], n_tokens: int) -> list[str]:
    """Return the tags of the frame that covers most tokens; of equals, the leftmost predicate's."""

    def rank(frame: Frame) -> tuple[int, int]:
        return sum(span["end"] - span["start"] for span in frame), -predicate_of(frame)

    return tags_of(max(frames, key=rank, default=[]), n_tokens)
