"""A file of answers that some model gave elsewhere."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pipelines.readers.columns import MissingColumn, column_key
from pipelines.readers.labels import LabelRules, LabelSet
from pipelines.readers.options import ReadOptions
from pipelines.readers.tables import Row, read_rows
from pipelines.readers.votes import label_of_column, number, optional_text
from rlnli.errors import InputError

logger = logging.getLogger(__name__)

_ID = ("id", "pairid", "uid", "itemid")
_LABEL = ("prediction", "predictedlabel", "predicted", "pred", "ypred", "label")
_PROBABILITIES = ("probabilities", "probs")


def _cell(row: Row, names: Sequence[str]) -> Any:
    cells = dict(zip(map(column_key, row.columns), row.values, strict=False))
    return next((cells[name] for name in names if name in cells), None)


class PredictionFile:
    def __init__(self, path: Path, options: ReadOptions, labels: LabelSet) -> None:
        self._path, self._labels = path, labels
        self._rules = options.rules or LabelRules()
        rows = list(read_rows(path, encoding=options.encoding, check_header=self._check))
        if not rows:
            raise InputError(f"{path} has no rows.")
        self.has_probabilities = bool(self._given(rows[0]))
        self._ids = [optional_text(_cell(row, _ID)) for row in rows]
        self._probabilities = np.array([self._row(row) for row in rows])
        self._check_labels(rows)

    def _check_labels(self, rows: Sequence[Row]) -> None:
        first, is_named = rows[0], _cell(rows[0], _LABEL[:-1]) is not None
        if not (self.has_probabilities or is_named):
            names = (self._rules.name(value) or "" for value in first.values)
            if sum(name in self._labels and not name.isdecimal() for name in names) > 1:
                raise InputError(
                    f"{first.place}: several columns hold labels. Name one prediction."
                )
        if self.has_probabilities and (is_named or _cell(first, _PROBABILITIES)):
            said = ((row.place, self._rules.name(_cell(row, _LABEL))) for row in rows)
            other = sum(
                own[self._labels.index(name, place)] < own.max()
                for (place, name), own in zip(said, self._probabilities, strict=True)
                if name
            )
            if other:
                logger.warning(
                    f"Warning: {other:,} labels in {self._path} are not the likeliest of their "
                    "row. The likeliest is scored."
                )

    def _label_columns(self, columns: Sequence[str]) -> dict[int, str]:
        names = (self._rules.name(label_of_column(column)) for column in columns)
        return {n: name for n, name in enumerate(names) if name and name in self._labels}

    def _check(self, columns: tuple[str, ...]) -> None:
        if not ({*_LABEL} & {*map(column_key, columns)} or len(self._label_columns(columns)) > 1):
            raise MissingColumn("predictions need a column for each label, or one named label.")

    def _given(self, row: Row) -> dict[str | None, object]:
        nested = _cell(row, _PROBABILITIES)
        if isinstance(nested, Mapping):
            return {self._rules.name(name): value for name, value in nested.items()}
        if nested is not None:
            raise InputError(f'{row.place}: write the probabilities as {{"label": probability}}.')
        columns = self._label_columns(row.columns[: len(row.values)])
        return {name: row.values[n] for n, name in columns.items()}

    def _row(self, row: Row) -> np.ndarray:
        given = self._given(row)
        if not self.has_probabilities:
            given = {self._rules.name(_cell(row, _LABEL)): 1}
        probabilities = np.zeros(len(self._labels.names))
        for name, value in given.items():
            if (probability := number(value)) is None:
                raise InputError(f"{row.place}: '{value}' is not a probability.")
            probabilities[self._labels.index(name or "", row.place)] += probability
        if abs(probabilities.sum() - 1) > 0.02:
            raise InputError(f"{row.place}: the probabilities add up to {probabilities.sum():.4g}.")
        return probabilities / probabilities.sum()

    def for_rows(self, ids: list[str], data: Path) -> np.ndarray:
        """Match by id, or by order if the predictions have none."""
        if self._ids == ids or not any(self._ids):
            if len(self._ids) != len(ids):
                raise InputError(
                    f"{self._path} has {len(self._ids):,} rows without ids, and {data} has "
                    f"{len(ids):,} items."
                )
            return self._probabilities
        positions = {identifier: position for position, identifier in enumerate(self._ids)}
        # Rows that each hold a vote give an item the same prediction several times.
        last = self._probabilities[[positions[identifier] for identifier in self._ids]]
        if len(set(ids)) < len(ids) or not np.allclose(last, self._probabilities, atol=1e-4):
            raise InputError(f"Ids repeat, so {self._path} must list those of {data} in order.")
        if surplus := len(positions.keys() - set(ids)):
            logger.warning(f"{surplus:,} ids of {self._path} are not items of {data}.")
        if lacking := [identifier for identifier in ids if identifier not in positions]:
            raise InputError(
                f"{self._path} lacks {len(lacking):,} ids of {data}, such as '{lacking[0]}'."
            )
        return self._probabilities[[positions[identifier] for identifier in ids]]
