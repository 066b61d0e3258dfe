"""A corpus of sentences with roles."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rlnli.corpus.corpus import Corpus
from rlnli.corpus.request import Records, Request
from rlnli.corpus.splitting import Splitter
from rlnli.data.overlap import text_hashes
from rlnli.data.records import ROLE_FEATURES, Schema
from rlnli.data.roles import PREDICATE
from rlnli.data.rows.sentences import sentences_in
from rlnli.errors import InputError
from rlnli.saved.corpus_record import Figures
from rlnli.tasks.corpus import CorpusSide


class RoleCorpus(CorpusSide):
    schema = Schema(per_text=("tokens",), targets=("srl",))
    template = Path(__file__).with_name("corpus.md.jinja")

    def check(self, request: Request) -> None:
        request.allow_only()

    def records(self, request: Request) -> Records:
        notes: dict[str, Counter[str]] = defaultdict(Counter)
        splitter = Splitter(request.split, request.seed)
        if request.split:
            for source in request.inputs:
                for row in sentences_in(source.table):
                    text = row["text"].lower()
                    splitter.add(source.split, text, row["group"], name=text)
            splitter.place()

        def rows() -> Iterator[tuple[str, dict[str, Any]]]:
            for source in request.inputs:
                predicates = 0
                for row in sentences_in(source.table):
                    predicates += len(row["srl"])
                    yield splitter.split_of(source.split, row["text"].lower()), row
                notes[source.split].update(source.table.skipped)
                if not predicates:
                    raise InputError(
                        f"{source.table} has no predicate. A file needs role columns such as "
                        "(ARG0* *) (V*), or those of Universal Propositions."
                    )

        return Records(ROLE_FEATURES, rows(), list(map(str, request.inputs)), notes)

    def keys(self, table: pa.Table) -> dict[str, np.ndarray]:
        words = table["tokens"].cast(pa.list_(pa.string()))
        return {"sentence": text_hashes(pc.binary_join(words, " "))}

    def figures(self, corpus: Corpus) -> dict[str, Any]:
        splits = {}
        for split, table in corpus.tables.items():
            sentences = table["srl"].to_pylist()
            roles = Counter(span["role"] for row in sentences for frame in row for span in frame)
            splits[split] = {
                "rows": len(sentences),
                "rows_without_predicate": sentences.count([]),
                "predicates": roles.pop(PREDICATE, 0),
                "roles": dict(roles.most_common()),
            }
        return {"splits": splits}

    def summary(self, figures: Figures) -> Iterator[str]:
        yield f"{figures.rows:,} sentences, {figures.get('predicates'):,} predicates"
