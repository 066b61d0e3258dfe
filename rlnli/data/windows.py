"""Windows over a text that is longer than a model reads at once."""

from typing import Literal

Layout = Literal["full", "even", "overlapping"]


def windows(length: int, size: int, layout: Layout = "full") -> list[slice]:
    """Cover ``length`` tokens with windows of at most ``size``. An empty text has none.

    Full windows follow each other, and the last takes what is left. Even ones are as many, but
    leave no last word without context. Overlapping ones share half or more, and all are full.
    """
    if not length:
        return []
    if layout == "overlapping":
        last = max(length - size, 0)
        starts = [*range(0, last, max(size // 2, 1)), last]
    else:
        if layout == "even":
            count = -(-length // size)
            size = -(-length // count)
        starts = list(range(0, length, size))
    return [slice(start, min(start + size, length)) for start in starts]


def central_window(length: int, size: int, first: int, last: int) -> int | None:
    """Return the start of the overlapping window that leaves a span most room on its tight side."""
    starts = (window.start for window in windows(length, size, "overlapping"))
    room = {start: min(first - start, start + size - 1 - last) for start in starts}
    best = max(room, key=room.__getitem__)
    return best if room[best] >= 0 else None
