import gzip
from functools import partial

import pytest

from annotators.markers.trees import sentence_text
from annotators.syntax import ROOT
from pipelines.readers.treebanks.conll import read_blocks, read_conllu
from rlnli.errors import InputError
from tests.marker_trees import BECAUSE, BUT, conllu

CONTRACTION = """\
# newdoc id = d=1
# newpar
# text = New York won't -
1	New York	New York	PROPN	NNP	Number=Sing	2	nsubj	_	_
2-3	won't	_	_	_	_	_	_	_	SpaceAfter=No
2	wo	will	AUX	MD	VerbForm=Fin	0	root	_	_	will.01
3	n't	not	PART	RB	_	2	advmod	_	_
3.1	go	go	VERB	VB	_	_	_	2:xcomp	_
4	.	.	PUNCT	.	_	2	punct	_	_
"""


@pytest.fixture
def read(tmp_path):
    def run(text, reader=read_conllu):
        (tmp_path / "a.conllu").write_bytes(text.encode())
        return list(reader(tmp_path / "a.conllu"))

    return run


def test_ranges_and_empty_nodes_are_not_words(read):
    (sentence,) = read(CONTRACTION)
    assert [word.head for word in sentence.words] == [1, ROOT, 1, 1]
    assert [word.features for word in sentence.words] == ["Number=Sing", "VerbForm=Fin", "", ""]
    assert sentence_text(sentence.words) == "New York won't."
    assert sentence.further_fields == [[], ["will.01"], [], []]
    assert sentence.comments == {"newdoc id": "d=1", "newpar": "", "text": "New York won't -"}


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\t", "  "),
        lambda text: text.replace("\n", "\t\n"),
        lambda text: text.replace("\n\n", "\n \n\n"),
        str.rstrip,
    ],
)
def test_files_as_editors_leave_them(read, change):
    text = conllu(BECAUSE, "newdoc") + conllu(BUT)
    assert [s[1:] for s in read(change(text))] == [s[1:] for s in read(text)]


def test_a_compressed_file(tmp_path):
    (tmp_path / "a.conllu.gz").write_bytes(gzip.compress(conllu(BUT).encode()))
    assert len(list(read_conllu(tmp_path / "a.conllu.gz"))) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\tWe\twe\n", "line 1: CoNLL-U has 10 fields"),
        (conllu(BUT)[:-1] + conllu(BUT), "line 8: expected word 8"),
        (conllu(BUT, "newpar").replace("\t0\t", "\t_\t"), "line 6: a word needs"),
        (conllu("a/2/dep b/1/dep c/0/root"), "line 1: the heads"),
        (conllu("a/0/root b/3/dep"), "line 1: the heads"),
        ("x\n" * 10_001, "line 1: a sentence of over"),
    ],
    ids=["short", "no blank line", "no head", "cycle", "head out of range", "endless"],
)
def test_faults_are_named_with_their_line(read, text, message):
    with pytest.raises(InputError, match=f"a.conllu, {message}"):
        read(text)


def test_a_hash_sign_may_be_a_word_of_bracket_columns(read):
    reader = partial(read_blocks, encoding="utf-8", words_first=True)
    (block,) = read("#begin document (a); part 000\n# - (A0*\n5 - *)\n#end document\n", reader)
    assert block.lines == [(2, "# - (A0*"), (3, "5 - *)")]
    assert block.comments == ["begin document (a); part 000", "end document"]
