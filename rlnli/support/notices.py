"""What a reader tells the user of a file."""

import logging
from functools import lru_cache

logger = logging.getLogger(__name__)


@lru_cache(maxsize=1024)
def say_once(message: str, level: int = logging.INFO) -> None:
    """Steps read a file twice, and need not repeat themselves."""
    logger.log(level, message)
