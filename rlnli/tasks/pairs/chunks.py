"""The pairs of a source as records, a chunk at a time."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import pyarrow as pa
from datasets import Dataset

from rlnli.data.label_space import LabelSpace
from rlnli.data.records import (
    BALLOTS,
    MASS,
    OPTIONAL_VOTES,
    pair_features,
    pair_table,
    schema_of,
    single_table,
)
from rlnli.data.rows.items import Pair
from rlnli.data.rows.pairs import pairs_in
from rlnli.data.rows.records import PARSE_ANNOTATIONS, label_columns, text_record
from rlnli.data.rows.vote_checks import RepeatCheck
from rlnli.data.tagging import read_provenance
from rlnli.tasks.pairs.matching import Match, advice
from rlnli.tasks.source import Source, chunked, table_chunks

if TYPE_CHECKING:
    from rlnli.tasks.pairs.predictor import Scorer

logger = logging.getLogger(__name__)


def _without_foreign_annotations(dataset: Dataset, scorers: Sequence["Scorer"]) -> Dataset:
    made_by = read_provenance(dataset.info.description)
    foreign = {
        column
        for scorer in scorers
        for column, annotator in scorer.annotators.items()
        if made_by.get(column, annotator).checksum != annotator.checksum
    }
    if not foreign:
        return dataset
    logger.warning(
        "The corpus has %s from other annotators than the model's, so the model makes its own.",
        ", ".join(sorted(foreign)),
    )
    schema = schema_of(dataset.column_names)
    return dataset.remove_columns([column for name in foreign for column in schema.named(name)])


def _ballots(pair: Pair, space: LabelSpace) -> list[dict[str, object]]:
    return [
        {"annotator": who, "label": space.index(name, pair.place)} for who, name in pair.ballots
    ]


def pair_chunks(source: Source, match: Match, scorers: Sequence["Scorer"]) -> Iterator[pa.Table]:
    """Yield records, but only after a whole table has been read once without a fault."""
    if source.corpus is not None:
        dataset = _without_foreign_annotations(source.records(match.task), scorers)
        yield from table_chunks(dataset)
    elif source.table:
        left_out: Counter[str] = Counter()
        mend, repeats, has_names = advice(), RepeatCheck(), False
        for pair in pairs_in(source.table, source.options):
            for name in filter(None, [pair.gold, *pair.votes]):
                match.space.index(name, pair.place, mend)
            left_out += pair.left_out
            repeats.add(pair, 0)
            has_names |= bool(pair.ballots)
        repeats.require_few()
        for reason, count in left_out.items():
            logger.info("Skipped: %d %s.", count, reason)
        features = pair_features(match.space.names, PARSE_ANNOTATIONS, match.task.corpus.schema)
        if match.space.is_ordered:
            features[MASS] = OPTIONAL_VOTES[MASS]
        if has_names:
            features[BALLOTS] = OPTIONAL_VOTES[BALLOTS]
        notes: Counter[str] = Counter()
        records = (
            text_record(pair, default_id=str(pair.row), notes=notes)
            | label_columns(pair, match.space)
            | {BALLOTS: _ballots(pair, match.space)}
            for pair in pairs_in(source.table, source.options)
        )
        for chunk in chunked(records):
            yield pa.Table.from_pylist(chunk, features.arrow_schema)
    elif source.texts:
        ids = [str(number + 1) for number in range(len(source.texts))]
        table = single_table if match.task.n_texts == 1 else pair_table
        yield table(source.texts).append_column("id", [ids])
