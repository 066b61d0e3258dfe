"""A trained role labeller that answers for raw text."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from rlnli.data.records import ROLE_FEATURES, is_blank_text
from rlnli.data.roles import Frame
from rlnli.data.rows.sentences import sentences_in
from rlnli.data.rows.texts import single_record, text_records
from rlnli.data.tagging import Texts
from rlnli.errors import InputError
from rlnli.models.srl import RoleModel
from rlnli.saved.ensembles import Member
from rlnli.support.files import plain_name
from rlnli.tasks.predicting import Model
from rlnli.tasks.roles import ROLES
from rlnli.tasks.roles.labelling import Voter, label_roles, score_labellers
from rlnli.tasks.source import ROWS_PER_CHUNK, Source, chunked

logger = logging.getLogger(__name__)

_CONLL = ("conll", ".conllu")


@dataclass(frozen=True)
class Roles:
    tokens: list[str]
    # A list of {"role", "start", "end"} for each predicate, whose own span has the role "V".
    srl: list[Frame]
    id: str = field(default="", compare=False)
    text: str = field(default="", compare=False)
    offsets: Sequence[Sequence[int]] = field(default=(), compare=False)  # Of the tokens in it.


def role_records(source: Source) -> pa.Table:
    """Return the sentences of a corpus or a table with roles."""
    if source.options.names_columns_or_labels:
        raise InputError("Sentences with roles take no option for columns or labels.")
    if source.corpus is not None:
        return source.records(ROLES).with_format("arrow")[:]
    if not source.table:
        raise InputError("Bare texts have no roles to score against.")
    records = list(sentences_in(source.table))
    for record in records:  # Without an id, a row gets its position.
        record["id"] = record["id"].removeprefix(f"{source.table.name}:")
    for reason, count in source.table.skipped.items():
        logger.warning("Skipped: %d %s.", count, reason)
    return pa.Table.from_pylist(records, ROLE_FEATURES.arrow_schema)


def _texts(source: Source) -> Iterable[dict[str, Any]]:
    table = source.table
    is_conll = table and table.path and plain_name(table.path).suffix.lower().endswith(_CONLL)
    if source.corpus is not None or is_conll:
        batches = role_records(source).to_batches(ROWS_PER_CHUNK)
        return (record for batch in batches for record in batch.to_pylist())
    if table:
        return text_records(table, source.options)
    return [single_record(str(n), text, f"Text {n}") for n, text in enumerate(source.texts, 1)]


class Labeller(Model[Roles]):
    """Made by ``rlnli.load`` or ``rlnli.train``, from the model ``srl``."""

    task, n_texts = ROLES.name, 1

    def __init__(self, members: Sequence[Member]) -> None:
        self._tags = members[0].blueprint.labels
        self._voters = [
            Voter(blueprint.featurizer(), network, share)
            for blueprint, network, share, *_ in members
            if isinstance(network, RoleModel)
        ]

    def answers(self, source: Source) -> Iterator[Roles]:
        for chunk in chunked(_texts(source)):
            found = self.frames([row["tokens"] for row in chunk])
            for row, frames in zip(chunk, found, strict=True):
                yield Roles(list(row["tokens"]), frames, row["id"], row["text"], row["offsets"])

    def line(self, answer: Roles) -> dict[str, Any]:
        return {name: getattr(answer, name) for name in ("id", "text", "tokens", "offsets", "srl")}

    def frames(self, texts: Texts) -> list[list[Frame]]:
        """Label texts that are already tokenised. A blank one has no frame."""
        visible = [[] if is_blank_text("".join(tokens)) else tokens for tokens in texts]
        return label_roles(self._voters, self._tags, visible)

    def scores(self, records: pa.Table) -> dict[str, float]:
        return score_labellers(self._voters, self._tags, records)
