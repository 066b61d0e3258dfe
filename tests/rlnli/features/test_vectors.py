import gzip

import pytest

from rlnli import InputError
from rlnli.features.vectors import read_vectors
from rlnli.features.vocabulary import FIRST_WORD_ROW, Vocabulary


def read(tmp_path, text, wanted=(), keep_first=100):
    path = tmp_path / "vectors.txt.gz"
    path.write_bytes(gzip.compress(text.encode()))
    vectors = read_vectors(path, wanted=wanted, keep_first=keep_first)
    return {word: vector.tolist() for word, vector in vectors.items()}


def test_tokens_may_hold_spaces(tmp_path):
    assert read(tmp_path, ". . . 0.5 0.25\n. 1 2\na\u00a0b 3 4\n7 5 6\n") == {
        ". . .": [0.5, 0.25],
        ".": [1, 2],
        "a\u00a0b": [3, 4],
        "7": [5, 6],
    }


@pytest.mark.parametrize(
    "text", ["2 2\na 1 2 \nb 3 4 \n", "\ufeffa\t1\t2\r\n\r\nb\t3\t4", "a 1 2\nb 3 4\na 9 9\n"]
)
def test_other_layouts_give_the_same_vectors(tmp_path, text):
    assert read(tmp_path, text) == {"a": [1, 2], "b": [3, 4]}


def test_past_the_frequent_words_only_wanted_ones_are_kept(tmp_path):
    assert list(read(tmp_path, "a 1 2\nb 3 4\nc 5 6\n", wanted={"c"}, keep_first=1)) == ["a", "c"]


@pytest.mark.parametrize("line", ["b 1", "b 1 x", "b 1 nan", "b 1 1e9", "b 0.5 0.5 0.5"])
def test_a_bad_entry_is_refused_with_its_line(tmp_path, line):
    with pytest.raises(InputError, match=r"vectors\.txt\.gz, line 2"):
        read(tmp_path, f"a 1 2\n{line}\n")


def test_look_up_prefers_the_exact_case_and_hashes_unknown_words():
    vocabulary = Vocabulary(["us", "US"])
    rows = [vocabulary.word_row(word) - FIRST_WORD_ROW for word in ("us", "US", "Us")]
    assert rows == [0, 1, 0]
    assert 0 < vocabulary.word_row("florpish") == vocabulary.word_row("Florpish") < FIRST_WORD_ROW
