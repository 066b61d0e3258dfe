"""The files of an export, and how a reader of text is stored in them."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, TypeAdapter

from rlnli.data.tagging import Annotators, Provenance
from rlnli.features.batches import Featurizer, PairReader, TextArrays
from rlnli.features.vocabulary import Vocabulary
from rlnli.features.word_pieces import PieceReader
from rlnli.saved.model_folder import EXPORT, MEMBERS, VOCABULARY
from rlnli.saved.records import Part, Raw, Record
from rlnli.support.files import read_json, require_file
from rlnli.support.outputs import write_json, write_text

_TOKENIZER = "tokenizer.json"
# A graph's outputs. It has the second only if the model knows annotators.
ANSWER, FEATURES = "log_probabilities", "features"


class _Words(Part):
    max_length: PositiveInt
    characters: bool
    character_limit: int = Field(ge=1, le=256)
    match: bool
    lemmas: bool


class _Pieces(Part):
    max_length: PositiveInt
    both_orders: bool
    padding: int
    type_ids: bool
    cut_side: Literal["left", "right"]


class MemberRecord(Part):
    name: str
    labels: list[str]
    label_shares: list[NonNegativeFloat] | None
    share: PositiveFloat = Field(allow_inf_nan=False)
    temperature: PositiveFloat = Field(allow_inf_nan=False)
    annotators: dict[str, Provenance]
    reader: list[_Words] | _Pieces  # A list goes on with its encoder's, and so on.


def _to_2(raw: Raw, folder: Path) -> Raw:
    """Format 2 brought the label shares, and checksums."""
    return raw | {"members": [member | {"label_shares": None} for member in raw["members"]]}


class ExportRecord(Record):
    FILE = EXPORT
    VERSION = 2
    UPGRADES: ClassVar = {2: _to_2}

    task: str
    int8: bool
    reads_either: bool = False  # Pairs or single texts, as its Hugging Face classifier did.
    members: list[MemberRecord] = Field(min_length=1)


def is_export(path: Path) -> bool:
    return (path / EXPORT).is_file()


def member_folders(folder: Path, count: int) -> list[Path]:
    return [folder] if count == 1 else [folder / MEMBERS / str(n + 1) for n in range(count)]


def graph_inputs(texts: Sequence[TextArrays]) -> TextArrays:
    sides = zip("ab", texts, strict=True)
    return {f"{side}.{name}": array for side, text in sides for name, array in text.items()}


def featurizer_chain(featurizer: Featurizer | None) -> list[Featurizer]:
    return [featurizer, *featurizer_chain(featurizer.encoder)] if featurizer else []


def write_reader(folder: Path, reader: PairReader) -> Any:
    """Store the tokeniser or the vocabularies, and return the rest for the member's record."""
    if isinstance(reader, PieceReader):
        write_text(folder / _TOKENIZER, reader.tokenizer.to_str())
        return _Pieces.model_validate(reader, from_attributes=True)
    assert isinstance(reader, Featurizer)
    chain = featurizer_chain(reader)
    write_json(folder / VOCABULARY, [asdict(link.vocabulary) for link in chain])
    return [_Words.model_validate(link, from_attributes=True) for link in chain]


def read_reader(folder: Path, record: MemberRecord, stanza: Path | None) -> PairReader:
    if isinstance(record.reader, _Pieces):
        require_file(folder / _TOKENIZER)
        reader = PieceReader((folder / _TOKENIZER).read_text("utf-8"), **dict(record.reader))
        reader.joined([""], [""])  # A damaged tokeniser shows now.
        return reader
    vocabularies = TypeAdapter(list[Vocabulary]).validate_python(read_json(folder / VOCABULARY))
    featurizer = None
    for vocabulary, words in reversed(list(zip(vocabularies, record.reader, strict=True))):
        featurizer = Featurizer(vocabulary, **dict(words), encoder=featurizer)
    assert featurizer
    return replace(featurizer, annotators=Annotators(record.annotators, stanza, "cpu"))
