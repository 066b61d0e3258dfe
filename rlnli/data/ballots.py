"""Who cast which vote, as flat arrays."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rlnli.data.label_space import spelling
from rlnli.data.records import BALLOTS, MASS, NO_LABEL
from rlnli.data.rows.labels import middle_plurality
from rlnli.data.targets import elected, gold_and_mass, gold_and_votes
from rlnli.errors import InputError

NAMELESS = -1


class Ballots(NamedTuple):
    """The arrays have an entry for each ballot, in the order of the rows."""

    names: list[str]
    rows: np.ndarray
    annotators: np.ndarray  # Positions in ``names``, or NAMELESS.
    labels: np.ndarray
    counts: np.ndarray  # One, but a row's nameless votes for a label share a ballot.
    n_rows: int
    n_labels: int

    def tally(self, weights: np.ndarray | float = 1.0) -> np.ndarray:
        """Return the ``(n_rows, n_labels)`` votes, with each ballot at its weight."""
        cells, size = self.rows * self.n_labels + self.labels, self.n_rows * self.n_labels
        return np.bincount(cells, self.counts * weights, size).reshape(-1, self.n_labels)

    def without(self, is_out: np.ndarray) -> Self:
        """Remove the ballots of the marked rows."""
        kept = ~is_out[self.rows]
        arrays = ("rows", "annotators", "labels", "counts")
        return self._replace(**{name: getattr(self, name)[kept] for name in arrays})

    def cut_to(self, votes: np.ndarray, seed: int) -> Self:
        """Draw ballots that add up to ``(n_rows, n_labels)`` votes. More votes only add to them."""
        each = np.repeat(np.arange(len(self.rows)), self.counts)
        cells = (self.rows * self.n_labels + self.labels)[each]
        order = np.lexsort((np.random.default_rng(seed).random(len(each)), cells))
        ranks = np.arange(len(each)) - np.searchsorted(cells[order], cells[order])
        kept, counts = np.unique(
            each[order][ranks < votes.ravel()[cells[order]]], return_counts=True
        )
        arrays = {name: getattr(self, name)[kept] for name in ("rows", "annotators", "labels")}
        return self._replace(counts=counts, **arrays)


def _named(records: pa.Table) -> Ballots:
    n_labels = len(records["votes"][0])
    if BALLOTS not in records.column_names:
        none = np.zeros(0, np.int64)
        return Ballots([], none, none, none, none, len(records), n_labels)
    lists = records[BALLOTS].combine_chunks()
    rows = np.repeat(np.arange(len(lists)), pc.list_value_length(lists).fill_null(0))
    cast = pc.list_flatten(lists)
    who = pc.struct_field(cast, "annotator").dictionary_encode()
    annotators = who.indices.to_numpy().astype(np.int64)
    labels = pc.struct_field(cast, "label").to_numpy().astype(np.int64)
    names = who.dictionary.to_pylist()
    return Ballots(names, rows, annotators, labels, np.ones_like(rows), len(records), n_labels)


def ballots_of(records: pa.Table) -> Ballots:
    """Return every vote of the records, with its annotator where that is known."""
    named = _named(records)
    others = gold_and_votes(records)[1] - named.tally().astype(np.int64)
    rows, labels = np.nonzero(others > 0)
    order = np.argsort(np.append(named.rows, rows), kind="stable")
    return named._replace(
        rows=np.append(named.rows, rows)[order],
        annotators=np.append(named.annotators, np.full_like(rows, NAMELESS))[order],
        labels=np.append(named.labels, labels)[order],
        counts=np.append(named.counts, others[rows, labels])[order],
    )


def renumbered(ballots: pa.ChunkedArray, places: np.ndarray) -> pa.Array:
    """Give each vote for label ``n`` the label ``places[n]``."""
    lists = ballots.combine_chunks()
    cast, ends = pc.list_flatten(lists), np.cumsum(pc.list_value_length(lists).fill_null(0))
    labels = places[pc.struct_field(cast, "label").to_numpy()]
    cast = pa.table({"annotator": pc.struct_field(cast, "annotator"), "label": labels})
    offsets = np.append(0, ends).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, cast.to_struct_array().combine_chunks()).cast(
        lists.type
    )


def _were_elected(gold: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """Mark the labels that came from the votes, which a record does not say.

    If every row with votes has a label, and the votes are against some, all came from elsewhere.
    """
    has_none, has_votes = gold == NO_LABEL, votes.any(axis=1)
    is_top = votes[np.arange(len(votes)), gold] == votes.max(axis=1)
    are_stated = not (has_none & has_votes).any() and not is_top.all()
    return (is_top | has_none) & (not are_stated)


def without_annotators(
    records: pa.Table, names: Iterable[str], points: Sequence[float] = ()
) -> pa.Table:
    """Remove their votes. A label that those helped to elect is elected again.

    A scale gives its ``points``, which break ties.
    """
    named, unwanted = _named(records), set(map(spelling, names))
    is_out = np.array([spelling(name) in unwanted for name in named.names], bool)[named.annotators]
    if not is_out.any():
        return records
    gold, votes = gold_and_votes(records)
    lost = named.tally(is_out).astype(votes.dtype)
    left = np.maximum(votes - lost, 0)
    is_open, winners = lost.any(axis=1) & _were_elected(gold, votes), elected(left)
    if points:
        for row in np.flatnonzero(is_open & left.any(axis=1)):
            winners[row] = middle_plurality(left[row].tolist(), points)
    ends = np.bincount(named.rows[~is_out], minlength=len(records)).cumsum()
    kept = pc.list_flatten(records[BALLOTS].combine_chunks()).filter(~is_out)
    changed = {
        "label": pa.array(np.where(is_open, winners, gold)),
        "votes": pa.FixedSizeListArray.from_arrays(left.ravel(), named.n_labels),
        BALLOTS: pa.ListArray.from_arrays(np.append(0, ends).astype(np.int32), kept),
    }
    if MASS in records.column_names:  # A row that loses votes keeps only their nearest points.
        mass = np.where(lost.any(axis=1, keepdims=True), left, gold_and_mass(records)[1])
        changed[MASS] = pa.FixedSizeListArray.from_arrays(mass.ravel(), named.n_labels)
    return pa.table({name: records[name] for name in records.column_names} | changed)


def require_annotators(tables: Iterable[pa.Table], names: Iterable[str]) -> None:
    """Refuse a name that has no vote, since a typing error would leave nobody out."""
    found = {spelling(name): name for table in tables for name in _named(table).names}
    for name in names:
        if spelling(name) not in found:
            close = get_close_matches(spelling(name), found, n=1)
            advice = f" Did you mean '{found[close[0]]}'?" if close else ""
            raise InputError(
                f"No vote is by the annotator '{name}', who is to be left out.{advice}"
            )


def named_votes(records: pa.Table) -> tuple[np.ndarray, list[str], np.ndarray]:
    """Return the row, the annotator and the label of each vote whose annotator is known."""
    if BALLOTS not in records.column_names or not len(records):
        return np.zeros(0, np.int64), [], np.zeros(0, np.int64)
    named = _named(records)
    return named.rows, [named.names[at] for at in named.annotators], named.labels
