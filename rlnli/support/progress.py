"""Progress bars on stderr."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress_bar(
    title: str,
    unit: str,
    items: Iterable[Any] | None = None,
    *,
    total: int | None = None,
    initial: int = 0,
    hidden: bool = False,
) -> tqdm:
    """Show time left: live on a terminal, and twice a minute in a log file."""
    interval = 0.2 if sys.stderr.isatty() else 30.0
    return tqdm(
        items,
        desc=title,
        unit=unit,
        total=total,
        initial=initial,
        disable=hidden,
        mininterval=interval,
        maxinterval=max(interval, 10.0),
        smoothing=0.02,
        leave=False,
        dynamic_ncols=True,
    )
