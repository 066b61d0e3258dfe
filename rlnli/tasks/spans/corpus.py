"""A corpus of questions on passages, which holds each passage once."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rlnli.corpus.corpus import Corpus
from rlnli.corpus.request import Records, Request
from rlnli.corpus.splitting import Splitter
from rlnli.data.overlap import text_hashes
from rlnli.data.passages import NOWHERE, PASSAGE_FEATURES, answered_passages
from rlnli.data.records import Schema
from rlnli.data.rows.questions import questions_in
from rlnli.errors import InputError
from rlnli.saved.corpus_record import Figures
from rlnli.support.progress import progress_bar
from rlnli.tasks.corpus import CorpusSide


class SpanCorpus(CorpusSide):
    schema = Schema(per_text=("text", "tokens", "offsets"), targets=("questions",))
    template = Path(__file__).with_name("corpus.md.jinja")

    def check(self, request: Request) -> None:
        request.allow_only("text_a", "text_b", "id", "label", "group_by")

    def records(self, request: Request) -> Records:
        notes: dict[str, Counter[str]] = defaultdict(Counter)
        splitter, passages = Splitter(request.split, request.seed), []
        for split in dict.fromkeys(source.split for source in request.inputs):
            tables = [source.table for source in request.inputs if source.split == split]
            questions = chain(*(questions_in(t, request.options, labelled=True) for t in tables))
            reading = progress_bar(f"Reading {split}", "question", questions)
            rows = answered_passages(reading, notes[split])
            # A published test split often hides its answers.
            if not rows and (split == "train" or tables[0].path):
                raise InputError(f"{split} has no question with an answer.")
            for row in rows:
                size = len(row["questions"])
                splitter.add(split, row["text"], row["group"], name=row["text"], size=size)
                passages.append((split, row))
        splitter.place()
        placed = ((splitter.split_of(split, row["text"]), row) for split, row in passages)
        return Records(PASSAGE_FEATURES, placed, list(map(str, request.inputs)), notes)

    def keys(self, table: pa.Table) -> dict[str, np.ndarray]:
        return {"passage": text_hashes(table["text"])}

    def figures(self, corpus: Corpus) -> dict[str, Any]:
        tables, splits = corpus.tables, {}
        trained_on = set(tables["train"]["text"].to_pylist()) if "train" in tables else set()
        for split, rows in tables.items():
            questions = pc.list_flatten(rows["questions"]).to_pylist()
            starts = [[answer["start"] for answer in asked["answers"]] for asked in questions]
            lengths = pc.list_value_length(rows["tokens"]).to_numpy()
            shared = trained_on.intersection(rows["text"].to_pylist())
            splits[split] = {
                "rows": len(rows),
                "groups": pc.count_distinct(rows["group"]).as_py(),
                "questions": len(questions),
                "answers": sum(map(len, starts)),
                "questions_unplaced": sum(set(places) <= {NOWHERE} for places in starts),
                "passages_in_train": None if split == "train" else len(shared),
                "median_tokens": int(np.median(lengths)),
                "most_tokens": int(lengths.max()),
            }
        return {"splits": splits}

    def summary(self, figures: Figures) -> Iterator[str]:
        yield f"{figures.get('questions'):,} questions on {figures.rows:,} passages"
