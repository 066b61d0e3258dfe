"""Taking a dev split from train. The seed plays no part, so runs stay comparable."""

import logging
import zlib
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from rlnli.data.overlap import Clusters, Key, row_keys
from rlnli.data.sameness import comparable

logger = logging.getLogger(__name__)

# A run without a version took its dev before texts were joined, and resumes with that dev.
VERSION = "2"
_SHARE, _MOST_ROWS = 0.1, 10_000


def _crcs(names: Sequence[object]) -> np.ndarray:
    return np.array([zlib.crc32(str(name).encode()) for name in names])


def _joined(names: Sequence[str], keys: Sequence[list[Key]]) -> np.ndarray:
    """Give each row the hash of the least name in its cluster."""
    clusters = Clusters()
    for row in keys:
        clusters.join(row)
    roots = [clusters.of(row[0]) for row in keys]
    least: dict[Key, str] = {}
    for root, name in zip(roots, map(str, names), strict=True):
        least[root] = min(least.get(root, name), name)
    return _crcs([least[root] for root in roots])


def _smallest_first(hashes: np.ndarray, labelled: np.ndarray, wanted: int) -> np.ndarray:
    """Move the clusters that are too large for dev to the end, in the order of their sizes."""
    distinct, clusters = np.unique(hashes, return_inverse=True)
    sizes = np.bincount(clusters, labelled)
    ranks = np.argsort(np.lexsort((distinct, np.maximum(sizes, wanted))))
    return ranks[clusters]


def hold_out(
    table: pa.Table,
    texts: list[str],
    *,
    rule: str | None,
    labelled: np.ndarray | None = None,
    ranks: bool = False,
    either_order: bool = False,
) -> tuple[pa.Table, pa.Table]:
    """Return train and dev, which share no first text unless all rows have the same one."""
    labelled = np.ones(len(table), bool) if labelled is None else labelled
    wanted = min(max(1, round(_SHARE * labelled.sum())), _MOST_ROWS)
    blank = [None] * len(table)
    groups = table["group"].to_pylist() if "group" in table.column_names else blank
    by_group = [group or text for group, text in zip(groups, texts, strict=True)]

    def first_rule() -> Iterator[tuple[str, np.ndarray]]:
        yield "group", _crcs(by_group)
        yield "first text", _crcs(texts)
        if not ranks:
            yield "row", _crcs(range(len(table)))

    def current_rule() -> Iterator[tuple[str, np.ndarray]]:
        partners = table["text_b"].to_pylist() if either_order else blank
        yield "group", _joined(by_group, list(map(row_keys, texts, groups, partners)))
        # A few huge groups, such as one or two books, cannot give a small dev split.
        by_text = _joined(texts, list(map(row_keys, texts, blank, partners)))
        yield "first text", by_text
        if len(set(by_text[labelled])) > 1:
            order = _smallest_first(by_text, labelled, wanted)
            yield "first text", np.where(order == order[labelled].max(), np.inf, order)
        elif "text_b" in table.column_names and not ranks:
            pairs = zip(texts, table["text_b"].to_pylist(), strict=True)
            yield "pair", _crcs([sorted(map(comparable, pair)) for pair in pairs])

    for way, order in current_rule() if rule else first_rule():  # noqa: B007
        candidates = np.sort(order[labelled & np.isfinite(order)])
        is_dev = order <= candidates[:wanted][-1]
        if (is_dev & labelled).sum() <= 2 * wanted:
            break
    logger.info("No dev split: holding out %d of %d rows, by %s.", is_dev.sum(), len(table), way)
    return table.filter(~is_dev), table.filter(is_dev)
