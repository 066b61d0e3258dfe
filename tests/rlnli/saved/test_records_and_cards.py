import json
from pathlib import Path
from typing import ClassVar

import pytest

from rlnli.errors import InputError
from rlnli.saved.cards import render
from rlnli.saved.records import Record, unchanged


class Note(Record):
    FILE = "note.json"
    VERSION = 3
    UPGRADES: ClassVar = {2: lambda raw, _: {"words": raw["text"].split()}, 3: unchanged}
    SEALED_SINCE = 3

    words: list[str]


def test_an_old_record_is_upgraded_and_written_in_the_newest_version(tmp_path: Path) -> None:
    (tmp_path / Note.FILE).write_text('{"format_version": 1, "text": "a b"}')
    old = Note.read(tmp_path)
    old.write(tmp_path)
    new = Note.read(tmp_path)
    assert (old.words, old.stored_version) == (["a", "b"], 1)
    assert (new.words, new.stored_version) == (["a", "b"], 3)


@pytest.mark.parametrize(
    ("stored", "message"),
    [
        ([], "holds no JSON object"),
        ({"words": []}, "has no format version"),
        ({"format_version": 0}, "has no format version"),
        ({"format_version": 4}, "reads up to 3. Upgrade rlnli"),
        ({"format_version": 1}, "it lacks 'text'"),
        ({"format_version": 1, "text": 5}, "is damaged"),
        ({"format_version": 2}, "it lacks 'words'"),
        ({"format_version": 2, "words": [1]}, "words.0: Input should be a valid string"),
        ({"format_version": 3, "words": []}, "does not match its checksum"),
    ],
)
def test_a_bad_record_is_named(tmp_path: Path, stored: object, message: str) -> None:
    (tmp_path / Note.FILE).write_text(json.dumps(stored))
    with pytest.raises(InputError, match=f"note.json .*{message}"):
        Note.read(tmp_path)


def test_a_card_escapes_users_text_exactly_once(tmp_path: Path) -> None:
    inner, outer = tmp_path / "inner.md.jinja", tmp_path / "outer.md.jinja"
    inner.write_text("{% macro bold(x) %}**{{ x }}**{% endmacro %}{{ bold(text) }}")
    outer.write_text("# {{ part }} {{ [text, 1] | join(', ') }} {{ 1200 | figure }}\n")
    text = "<b>it's\n[x]"
    shown = r"\<b\>it's \[x\]"
    card = render(outer, part=render(inner, text=text), text=text)
    assert card == f"# **{shown}** {shown}, 1 1,200\n"
