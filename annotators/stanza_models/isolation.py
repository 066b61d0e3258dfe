"""Keeping stanza's logging and seeding, and our settings for it, away from the caller."""

import logging
import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import stanza  # noqa: F401  # It adds its handler on import, which must come before ours.
import torch


@contextmanager
def logging_to(*handlers: logging.Handler) -> Iterator[None]:
    """Send stanza's log to these handlers alone."""
    logger = logging.getLogger("stanza")
    before = logger.handlers, logger.propagate, logger.level
    logger.handlers, logger.propagate = [*handlers, logging.NullHandler()], False
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.handlers, logger.propagate = before[:2]
        logger.setLevel(before[2])


@contextmanager
def without_onednn() -> Iterator[None]:
    """The constituency parser steps its LSTMs singly, where oneDNN's set-up outweighs its work."""
    backend: Any = torch.backends.mkldnn
    before, backend.enabled = backend.enabled, False
    try:
        yield
    finally:
        backend.enabled = before


@contextmanager
def random_state_kept() -> Iterator[None]:
    """Building a network draws random numbers, and so does starting a torch data loader."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    # stanza builds its networks on the CPU, so an idle GPU need not be woken for its state.
    devices = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    try:
        with torch.random.fork_rng(devices):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
