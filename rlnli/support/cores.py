"""How many cores this process may use."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def _quotas(groups: Path, membership: Path) -> Iterator[float]:
    """Yield the cores' worth of time that Linux grants each control group around this process."""
    for line in membership.read_text().splitlines():
        _, controllers, name = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        inner = Path(name.lstrip("/"))
        for group in (groups / controllers / path for path in (inner, *inner.parents)):
            files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
            with suppress(OSError, ValueError):  # No such group here, or its quota is "max".
                quota, period = map(int, " ".join((group / f).read_text() for f in files).split())
                if quota > 0:
                    yield quota / period


def count_cores(
    groups: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")
) -> int:
    """A container sees all of its host's cores, and is held back if it uses more than its quota."""
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = _quotas(groups, membership) if membership.exists() else ()
    return min([visible or 1, *map(math.ceil, quotas)])
