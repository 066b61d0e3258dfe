import gzip

import pytest

from pipelines.readers.folders import find_files
from pipelines.readers.treebanks.stanza_data import (
    TREE_SUFFIXES,
    read_bracketed_trees,
    read_dependency_trees,
    read_entities,
)
from rlnli.errors import InputError


def read(reader, tmp_path, text):
    (tmp_path / "file").write_text(text)
    return list(reader(tmp_path / "file"))


def test_trees_of_any_layout_come_under_one_root(tmp_path):
    text = "( (S (NN a)\n  (VB b)) )\n\n(TOP (NP (NN c)))(NP (NN d))\n(ROOT (UH e))\n((NN f) (. .))"
    assert read(read_bracketed_trees, tmp_path, text) == [
        "(ROOT (S (NN a) (VB b)))",
        "(ROOT (NP (NN c)))",
        "(ROOT (NP (NN d)))",
        "(ROOT (X (UH e)))",
        "(ROOT (X (NN f) (. .)))",
    ]


def test_entities_are_read_from_the_last_column(tmp_path):
    text = "-DOCSTART- -X- O\n\n# id = 1\nAnn NNP B-PER\n# SYM O\n\n\nruns\tO"
    assert read(read_entities, tmp_path, text) == [[("Ann", "B-PER"), ("#", "O")], [("runs", "O")]]


WORD = "{} a a {} DT {} 0 root _ _\n"


@pytest.mark.parametrize(
    ("reader", "text", "fault"),
    [
        (read_bracketed_trees, "(S (NN a))\n(S (NN a)\n", "line 2: this tree is not closed"),
        (read_bracketed_trees, "(S (NN a)))", r"line 1: expected '\('"),
        (read_bracketed_trees, "\n(NP a b)", "line 2: 'b' needs a tag"),
        (read_bracketed_trees, "(NP (NN a) b)", r"line 1: expected \(TAG word\)"),
        (read_bracketed_trees, "(S ())", r"line 1: expected \(TAG word\)"),
        (read_bracketed_trees, "(S (-NONE- *))", "line 1: this tree has no words"),
        (read_bracketed_trees, "(S " * 2000, "line 1: .* levels deep"),
        (read_entities, "Ann B-PER\nBob PER\n", "line 2: expected a word, then a tag"),
        (read_entities, "0\tThe\tO\n1\tdog\tO\n", "line 2: expected the word first"),
        (read_dependency_trees, WORD.format(1, "_", "_"), "line 1: word 1 .* lacks its UPOS"),
        (read_dependency_trees, WORD.format(1, "DET", "Sing"), "line 1: word 1 .* features"),
        (read_dependency_trees, WORD.format(1, "X", "_") + WORD.format(2, "X", "_"), "one root"),
    ],
)
def test_a_fault_is_given_with_its_line(tmp_path, reader, text, fault):
    with pytest.raises(InputError, match=fault):
        read(reader, tmp_path, text)


def test_between_tabs_a_word_may_hold_a_space(tmp_path):
    assert read(read_entities, tmp_path, "New York\tB-LOC\n") == [[("New York", "B-LOC")]]


def test_a_folder_gives_its_files_of_the_kind_and_counts_the_rest(tmp_path, caplog):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InputError, match=r"holds no \.ptb"):
        find_files([tmp_path], TREE_SUFFIXES)
    (tmp_path / "a.mrg.gz").write_bytes(gzip.compress(b"(NP (NN a))"))
    (path,) = find_files([tmp_path], TREE_SUFFIXES)
    assert list(read_bracketed_trees(path)) == ["(ROOT (NP (NN a)))"]
    assert "not reading 1 files" in caplog.text
