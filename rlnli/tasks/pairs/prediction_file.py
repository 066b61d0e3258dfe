"""A file of answers that some model gave elsewhere."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from rlnli.data.label_space import NOMINAL, LabelSpace, rating, spelling
from rlnli.data.records import per_text
from rlnli.data.rows.columns import ColumnChoices, MissingColumn, column_key, find_layout
from rlnli.data.rows.labels import LabelRules
from rlnli.data.rows.options import ReadOptions
from rlnli.data.rows.row import Row
from rlnli.data.rows.tables import Table
from rlnli.data.rows.votes import label_of_column, number, optional_text
from rlnli.data.sameness import comparable
from rlnli.data.targets import vote_shares
from rlnli.errors import InputError
from rlnli.metrics.evaluation import Answers
from rlnli.support.table_files import as_written
from rlnli.tasks.pairs import NLI, LabelTask
from rlnli.tasks.pairs.matching import (
    advice,
    binary_tasks,
    say_two_way,
    two_way_negative,
    usual_name,
)

logger = logging.getLogger(__name__)

_ID = ("id", "pairid", "uid", "itemid")
_PREDICTION = ("prediction", "predictedlabel", "predicted", "pred", "ypred")
_LABEL = (*_PREDICTION, "label")
_PROBABILITIES = ("probabilities", "probs")
_GOLD = ("gold", "goldlabel", "truelabel", "ytrue")
_REMARKS = ("abstain", "truncated", "reason")  # As ``predict`` writes them.
_CONFIDENCE = ("confidence", "score", "probability", "prob")
_ROWS_SEARCHED_FOR_TASK = 100


def _cell(row: Row, names: Sequence[str]) -> Any:
    cells = dict(zip(map(column_key, row.columns), row.values, strict=False))
    return next((cells[name] for name in names if name in cells), None)


def _is_empty(value: object) -> bool:
    return optional_text(value) is None


def _text_columns(columns: tuple[str, ...], choices: ColumnChoices) -> list[str]:
    """Return the columns of the texts, if the predictions repeat them."""
    for named in (choices.of_texts, ColumnChoices(single=choices.single)):
        with suppress(InputError):
            roles = find_layout(columns, named).roles
            return [columns[roles[role]] for role in named.text_roles]
    return []


def task_of_predictions(table: Table, rules: LabelRules) -> LabelTask:
    """Tell a task by its labels' names, which data that has 0 and 1 cannot."""
    for row in islice(table.rows("table", lambda _: None), _ROWS_SEARCHED_FOR_TASK):
        nested = _cell(row, _PROBABILITIES)
        written = nested if isinstance(nested, Mapping) else map(label_of_column, row.columns)
        names = {rules.name(name) for name in [*written, _cell(row, _LABEL)]}
        for task, space in binary_tasks().items():
            if names & set(space.names):
                return task
    return NLI


def scale_of_predictions(table: Table, rules: LabelRules) -> LabelSpace | None:
    """Return the points that have probabilities, if the user or ``expected`` says they are such."""
    for row in islice(table.rows("table", lambda _: None), _ROWS_SEARCHED_FOR_TASK):
        nested, mean = _cell(row, _PROBABILITIES), rating(spelling(_cell(row, ["expected"])))
        names = [name for name in map(label_of_column, row.columns) if rating(name) is not None]
        if isinstance(nested, Mapping):
            names = list(map(spelling, nested))
        if len(names) > 1 and (rules.on_scale or (mean is not None and rules.scale != NOMINAL)):
            rules.declare(names)
            return LabelSpace.ordered(list(dict.fromkeys(filter(None, map(rules.name, names)))))
    return None


def with_predicted_labels(labels: Sequence[str], table: Table, rules: LabelRules) -> list[str]:
    """Add the model's labels that the data happens to lack, if it has all of the data's."""
    for row in islice(table.rows("table", lambda _: None), _ROWS_SEARCHED_FOR_TASK):
        nested = _cell(row, _PROBABILITIES)
        written = [name[2:] for name in row.columns if name.startswith("p_")]
        names = [rules.name(name) for name in (nested if isinstance(nested, Mapping) else written)]
        if (known := set(map(spelling, labels))) < set(names):
            return [*labels, *(name for name in dict.fromkeys(names) if name and name not in known)]
    return list(labels)


class PredictionFile:
    def __init__(self, table: Table, options: ReadOptions, labels: LabelSpace) -> None:
        self._path, self._rules, self._labels = str(table), options.rules or LabelRules(), labels
        self._negative, self._is_three_way = two_way_negative(labels.names), False
        self._rows = list(table.rows("table", self._check))
        if not self._rows:
            raise InputError(f"{self._path} has no rows.")
        self._columns: dict[str, dict[int, Any]] = {}  # Each one's filled cells, by row.
        for at, row in enumerate(self._rows):
            for column, value in zip(row.columns, row.values, strict=False):
                if not _is_empty(value):
                    self._columns.setdefault(column, {})[at] = value
        self._texts = _text_columns(tuple(self._columns), options.columns)
        self.has_probabilities = any(map(self._given, self._rows))
        if not self.has_probabilities:
            self._require_one_prediction()
        self._ids = [optional_text(_cell(row, _ID)) for row in self._rows]
        self._beyond_the_scale = 0
        self._probabilities = np.array([self._row(row) for row in self._rows])
        if self._beyond_the_scale:
            logger.warning(
                f"{self._beyond_the_scale:,} predictions lie beyond the scale: its end is taken."
            )
        if self._negative and self._is_three_way:
            say_two_way(self._negative)
        elif self.has_probabilities:
            self._warn_of_other_labels()

    def _name(self, value: object) -> str:
        name = self._rules.name(value) or ""
        if self._negative and usual_name(name) in ("neutral", "contradiction"):
            return self._negative
        return name

    def _named(self, keys: Sequence[str]) -> list[str]:
        return [column for column in self._columns if column_key(column) in keys]

    def _require_one_prediction(self) -> None:
        """A column named label is as often the gold one, so it must have no rival."""
        candidates = self._named(_PREDICTION)
        if not candidates:
            candidates = self._named(["label"])
            for column, cells in self._columns.items():
                if column_key(column) not in (*_ID, "label", *_GOLD, *_REMARKS):
                    known = sum(
                        self._name(value) in self._labels.indices for value in cells.values()
                    )
                    if 2 * known > len(cells):
                        candidates.append(column)
        contents = {
            tuple((at, self._name(value)) for at, value in self._columns[column].items())
            for column in candidates
        }
        if len(contents) > 1:
            listed = " and ".join(f"'{column}'" for column in candidates)
            raise InputError(
                f"{self._path}: several columns hold labels, {listed}, and one may be the gold "
                "label. Let the model's column alone be named prediction."
            )

    def _warn_of_other_labels(self) -> None:
        if not self._named([*_PREDICTION, *_PROBABILITIES]):
            return
        other = 0
        for row, given in zip(self._rows, self._probabilities, strict=True):
            if name := self._name(_cell(row, _LABEL)):
                other += given[self._labels.index(name, row.place, advice())] < given.max()
        if other:
            logger.warning(
                f"Warning: {other:,} labels in {self._path} are not the likeliest of their row. "
                "The likeliest is scored."
            )

    def _label_columns(self, columns: Sequence[str]) -> list[int]:
        names = (self._name(label_of_column(column)) for column in columns)
        return [at for at, name in enumerate(names) if name in self._labels.indices]

    def _check(self, columns: tuple[str, ...]) -> None:
        is_named = not {*_LABEL, *_PROBABILITIES}.isdisjoint(map(column_key, columns))
        if not is_named and len(self._label_columns(columns)) < 2:
            raise MissingColumn(
                "predictions need a column for each label, or one named prediction or label."
            )

    def _given(self, row: Row) -> dict[str, object]:
        """Return the probabilities by their label as the file has it; none for a row without."""
        nested = _cell(row, _PROBABILITIES)
        if isinstance(nested, Mapping):
            return dict(nested)
        if not _is_empty(nested):
            raise InputError(f'{row.place}: write the probabilities as {{"label": probability}}.')
        places: dict[str, int] = {}
        for at in self._label_columns(row.columns[: len(row.values)]):
            first = places.setdefault(label_of_column(row.columns[at]), at)
            if first != at:
                raise InputError(
                    f"{row.place}: '{row.columns[first]}' and '{row.columns[at]}' are for the same "
                    "label, and one may hold the votes. Keep only the model's columns."
                )
        given = {label: row.values[at] for label, at in places.items()}
        return {} if all(map(_is_empty, given.values())) else given

    def _within_scale(self, name: str) -> str:
        """A regression model's score may overshoot the ends."""
        points, value = self._labels.points, rating(name)
        if (
            self.has_probabilities
            or not points
            or value is None
            or points[0] <= value <= points[-1]
        ):
            return name
        self._beyond_the_scale += 1
        return spelling(self._labels.names[0 if value < points[0] else -1])

    def _row(self, row: Row) -> np.ndarray:
        """A row without a prediction is all zeros."""
        label = _cell(row, _LABEL)
        if self.has_probabilities:
            given = self._given(row)
        else:
            given = {} if _is_empty(label) else {str(label): 1}
        probabilities = np.zeros(len(self._labels.names))
        if not given:
            return probabilities
        for written, value in given.items():
            if (probability := number(value)) is None:
                raise InputError(f"{row.place}: '{value}' is not a probability.")
            name = self._name(written)
            self._is_three_way |= name != (self._rules.name(written) or "")
            name = self._within_scale(name or spelling(written))
            for index, share in self._labels.mass(name, row.place, advice()).items():
                probabilities[index] += share * probability
        if abs(probabilities.sum() - 1) > 0.02:
            raise InputError(f"{row.place}: the probabilities add up to {probabilities.sum():.4g}.")
        return probabilities / probabilities.sum()

    def for_rows(self, items: pa.Table, readable: np.ndarray, data: str) -> np.ndarray:
        """Return the probabilities of the ``readable`` items, whose texts are not blank."""
        ids = items["id"].to_pylist()
        plain = as_written(ids)
        self._ids = [plain.get(one, one) for one in self._ids]
        if self._ids == ids or not any(self._ids):
            if len(self._ids) != len(ids):
                raise InputError(
                    f"{self._path} has {len(self._ids):,} rows without ids, and {data} has "
                    f"{len(ids):,} items."
                )
            rows = np.flatnonzero(readable)
        else:
            rows = self._by_id(ids, readable, data)
        if len(unanswered := rows[~self._probabilities[rows].any(axis=1)]):
            lacking = "probabilities" if self.has_probabilities else "prediction"
            raise InputError(
                f"{self._rows[unanswered[0]].place}: no {lacking}, though the item's texts in "
                f"{data} are not blank. {len(unanswered):,} rows are so."
            )
        for column, side in zip(self._texts, per_text(items, "text"), strict=False):
            cells = self._columns[column]
            texts = items[side].filter(readable).to_pylist()
            for at, text in zip(rows.tolist(), texts, strict=True):
                if at in cells and comparable(str(cells[at])) != comparable(text):
                    raise InputError(
                        f"{self._rows[at].place}: '{column}' is not that of the same item in "
                        f"{data}, {text!r:.60}. The ids, or the order of the rows, differ."
                    )
        return self._probabilities[rows]

    def _by_id(self, ids: list[str], readable: np.ndarray, data: str) -> np.ndarray:
        # Rows that each hold a vote give an item the same prediction several times, or none where
        # they leave its texts out.
        answered = np.flatnonzero(self._probabilities.any(axis=1))
        positions = {identifier: at for at, identifier in enumerate(self._ids)}
        positions |= {self._ids[at]: int(at) for at in answered}
        last = self._probabilities[[positions[self._ids[at]] for at in answered]]
        needed = [identifier for identifier, is_read in zip(ids, readable, strict=True) if is_read]
        agree = np.allclose(last, self._probabilities[answered], atol=1e-4)
        if len(set(needed)) < len(needed) or not agree:
            raise InputError(f"Ids repeat, so {self._path} must list those of {data} in order.")
        if surplus := len({self._ids[at] for at in answered} - set(ids)):
            logger.warning(f"{surplus:,} ids of {self._path} are not items of {data}.")
        if lacking := [identifier for identifier in needed if identifier not in positions]:
            raise InputError(
                f"{self._path} lacks {len(lacking):,} ids of {data}, such as '{lacking[0]}'."
            )
        return np.array([positions[identifier] for identifier in needed], int)

    def _require_no_rival(self) -> None:
        """Beside a column that may be the model's, label may be an older copy of the gold one."""
        known = self._texts + self._named([*_ID, "label", *_REMARKS, *_CONFIDENCE])
        rivals = [
            name
            for name, cells in self._columns.items()
            if name not in known and len(set(map(str, cells.values()))) > 1
        ]
        if rivals and not self._named(_GOLD):
            raise InputError(
                f"{self._path}: 'label' may be the gold label, with the model's answers in "
                f"'{rivals[0]}'. Name the model's column prediction."
            )

    def refuse_gold(self, answers: Answers, data: str) -> None:
        """Refuse a copy of the data, whose own labels or votes were taken for the predictions."""
        if self._named(_PROBABILITIES):
            return
        if self.has_probabilities:
            columns = list(self._columns)
            read = [columns[at] for at in self._label_columns(columns)]
            shares = vote_shares(answers.votes[answers.voted])
            is_gold = np.allclose(answers.probabilities[answers.voted], shares, atol=0.006)
        elif self._named(_PREDICTION):
            return
        else:
            read, is_gold = self._named(["label"]), bool(answers.correct[answers.labelled].all())
        if not is_gold:
            if not self.has_probabilities:
                self._require_no_rival()
            return
        others = [name for name in self._columns if name not in read + self._named(_ID + _REMARKS)]
        fault = f"{self._path}: '{', '.join(read)}' is what people said in {data}, on every row."
        if others:
            raise InputError(
                f"{fault} Name the model's column prediction, or put its output under "
                f"probabilities. The other columns are: {', '.join(others[:30])}."
            )
        logger.warning(f"Warning: {fault} Check that it is a model's.")
