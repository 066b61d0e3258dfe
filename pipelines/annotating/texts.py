"""Texts outside a corpus, with their annotations, as JSON Lines."""

import json
import logging
from collections.abc import Iterable, Iterator
from typing import Any

from annotators.cache import AnnotationCache
from annotators.stanza_models.annotator import MAX_PARSED_TOKENS
from rlnli.support.progress import progress_bar

logger = logging.getLogger(__name__)


def annotated_lines(
    chunks: Iterable[list[dict[str, Any]]],
    columns: list[str],
    cache: AnnotationCache,
    *,
    quietly: bool,
) -> Iterator[str]:
    long_texts = 0
    with progress_bar("Annotating", "text", hidden=quietly) as bar:
        for chunk in chunks:
            texts = dict.fromkeys(record["tokens"] for record in chunk)
            cache.ensure(dict.fromkeys(columns, texts), quietly=True)
            for record in chunk:
                long_texts += len(record["tokens"]) > MAX_PARSED_TOKENS
                found = {name: cache.get(name, record["tokens"]) for name in columns}
                yield json.dumps(record | found)
            bar.update(len(chunk))
    if long_texts and columns != ["srl"]:
        logger.warning(
            f"{long_texts} texts of over {MAX_PARSED_TOKENS} tokens got tags in windows, "
            "and fallback trees."
        )
