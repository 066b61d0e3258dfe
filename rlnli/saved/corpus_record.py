"""``corpus.json``: what a corpus holds, where it came from, and the checksums of its files."""

from pathlib import Path
from typing import Any, ClassVar

from pydantic import ConfigDict, Field

from rlnli.saved.records import Part, Raw, Record, unchanged


class Figures(Part):
    """Of one split. Its task adds the other figures."""

    model_config = ConfigDict(extra="allow")

    rows: int

    def get(self, name: str) -> Any:
        """Return None for a figure that does not apply, such as agreement on single votes."""
        return dict(self).get(name)


class Overlap(Part):
    split: str
    also_in: str
    first_texts: int
    pairs: int


class Voter(Part):
    annotator: str
    votes: int
    shared_items: int
    agreement: float | None
    at_most: float | None = None  # An upper bound on it. None before version 5.


class Disputed(Part):
    id: str
    text_a: str
    text_b: str | None = None
    split: str
    votes: list[int]


class Annotation(Part):
    annotator: str
    checksum: str
    path: str
    version: str
    texts: int
    kept: int
    remark: str


class Teaching(Part):
    model: str
    rows: int
    temperature: float


def _name_task(raw: Raw, folder: Path) -> Raw:
    return {"task": "nli"} | raw


class CorpusRecord(Record):
    FILE = "corpus.json"
    VERSION = 5
    # 2 added annotations and 4 annotators, which may be absent. Annotating raised the version of an
    # older corpus and left its keys, so one of version 4 may still lack a task.
    UPGRADES: ClassVar = {2: unchanged, 3: _name_task, 4: unchanged, 5: _name_task}
    SEALED_SINCE = 5

    task: str
    sources: list[str]
    notes: dict[str, dict[str, int]]  # What was skipped, by split and reason.
    splits: dict[str, Figures]
    labels: list[str] = Field(default=[])
    overlap: list[Overlap] = Field(default=[])
    annotators: list[Voter] = Field(default=[])  # The surely least agreeing first.
    disputed: list[Disputed] = Field(default=[])
    annotations: dict[str, Annotation] = Field(default={})  # By column.
    teachers: dict[str, Teaching] = Field(default={})  # By the teacher's digest.
    sha256: dict[str, str] | None = None  # By file. None before version 5.
    card_sha256: str | None = None
