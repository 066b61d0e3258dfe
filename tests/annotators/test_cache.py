import pytest

from annotators import cache
from annotators.cache import open_cache
from rlnli.errors import InputError

TEXTS = [("word",) * n for n in range(1, 11)]


class Counting:
    def __init__(self, release="1", fails_at=None):
        self.release, self.fails_at, self.seen = release, fails_at, []

    def version(self, column):
        return self.release

    def annotate(self, texts, columns):
        self.seen += texts
        return {column: self._values(texts, column) for column in columns}

    def _values(self, texts, column):
        for text in texts:
            if len(text) == self.fails_at:
                raise KeyboardInterrupt
            yield [f"{column}{len(text)}"] * len(text)


def annotate(path, annotator, wanted):
    with open_cache(path, dict.fromkeys(wanted, annotator)) as stored:
        stored.ensure(wanted)
        return {name: [stored.get(name, text) for text in texts] for name, texts in wanted.items()}


def test_a_text_goes_to_an_annotator_once_for_each_version(tmp_path):
    wanted = {"pos": TEXTS, "tree": TEXTS[:4]}
    for annotator, expected in [(Counting(), TEXTS), (Counting(), []), (Counting("2"), TEXTS)]:
        assert annotate(tmp_path / "db", annotator, wanted)["tree"][1] == ["tree2", "tree2"]
        assert annotator.seen == expected


def test_tokens_that_join_to_the_same_text_are_told_apart(tmp_path):
    found = annotate(tmp_path / "db", Counting(), {"pos": [("a b",), ("a", "b")]})
    assert found == {"pos": [["pos1"], ["pos2", "pos2"]]}


def test_a_stop_in_the_middle_of_a_write_loses_only_that_write(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "TEXTS_PER_COMMIT", 2)
    with pytest.raises(KeyboardInterrupt):
        annotate(tmp_path / "db", Counting(fails_at=8), {"pos": TEXTS})
    rerun = Counting()
    resumed = annotate(tmp_path / "db", rerun, {"pos": TEXTS})
    assert rerun.seen == TEXTS[6:]
    assert resumed == annotate(tmp_path / "other", Counting(), {"pos": TEXTS})


def test_a_damaged_cache_says_what_to_do(tmp_path):
    (tmp_path / "db").write_text("<html>" * 100)
    with pytest.raises(InputError, match="Removing it is safe"):
        annotate(tmp_path / "db", Counting(), {"pos": TEXTS})
