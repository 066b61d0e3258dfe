import re
from collections import Counter

import pytest

from pipelines.readers.treebanks.roles import (
    NESTED,
    UNANNOTATED,
    WITHOUT_COLUMN,
    WITHOUT_PREDICATE,
    read_roles,
)
from rlnli.errors import InputError
from tests.helpers import shared_data, span

TOKENS = ["Ann", "wants", "to", "(", "win", "#", "."]
FRAMES = [
    [span("ARG0", 0, 1), span("V", 1, 2), span("ARG1", 2, 6)],
    [span("ARG0", 0, 1), span("V", 4, 5), span("ARGM-TMP", 5, 6)],
]
CONLL_2005 = """\
Ann    NNP    (S(NP*)  (PER*)  -   -     (A0*)  (A0*)
wants  VBZ    (VP*     *       01  want  (V*)   *
to     TO     (VP*     *       -   -     (A1*   *
-LRB-  -LRB-  *        *       -   -     *      *
win    VB     *        *       01  win   *      (V*)
#      #      *))      *       -   -     *)     (AM-TMP*)
.      .      *)       *       -   -     *      *
"""
PROPBANK = """\
doc 0 0 Ann   NNP   (S(NP*) -    -       (ARG0*) (ARG0*)
doc 0 1 wants VBZ   (VP*    want want.01 (V*)    *
doc 0 2 to    TO    (VP*    -    -       (ARG1*  *
doc 0 3 -LRB- -LRB- *       -    -       *       *
doc 0 4 win   VB    *       win  win.01  *       (V*)
doc 0 5 #     NN    *))     -    -       *)      (ARGM-TMP*)
doc 0 6 .     .     *)      -    -       *       *
"""
CONLL_2012 = """\
#begin document (doc); part 000
doc 0 0 Ann   NNP   (S(NP*) -    -  - Speaker#1 (PERSON) (ARG0*) (ARG0*)     (7)
doc 0 1 wants VBZ   (VP*    want 01 1 Speaker#1 *        (V*)    *           -
doc 0 2 to    TO    (VP*    -    -  - Speaker#1 *        (ARG1*  *           -
doc 0 3 -LRB- -LRB- *       -    -  - Speaker#1 *        *       *           -
doc 0 4 win   VB    *       win  01 - Speaker#1 *        *       (V*)        -
doc 0 5 #     NN    *))     -    -  - Speaker#1 *        *)      (ARGM-TMP*) -
doc 0 6 /.    .     *)      -    -  - Speaker#1 *        *       *           -

#end document
"""


@pytest.fixture
def read(tmp_path):
    def run(text, notes=None):
        (tmp_path / "roles.txt").write_text(text)
        return list(
            read_roles(tmp_path / "roles.txt", "utf-8", Counter() if notes is None else notes)
        )

    return run


@pytest.mark.parametrize("text", [CONLL_2005, PROPBANK, CONLL_2012])
def test_each_layout_gives_the_same_frames(read, text):
    notes = Counter()
    assert [(s.tokens, s.frames) for s in read(f"{text}\n{text}", notes)] == [(TOKENS, FRAMES)] * 2
    assert not notes


@pytest.mark.parametrize(
    ("text", "frames"),
    [
        ("Yes -\n", []),
        ("Go go (V*)\n", [[span("V", 0, 1)]]),
        ("doc 0 0 Yes UH (TOP*) - -\n", []),
        ("doc 0 0 Go VB (TOP*) go go.01 (V*)\n", [[span("V", 0, 1)]]),
        ("doc 0 0 Ann NNP (TOP*) - - - - (PERSON) -\n", []),
        ("doc 0 0 Go VB (TOP*) go 01 1 Ann * (V*) (3)\n", [[span("V", 0, 1)]]),
    ],
)
def test_one_word_sentences(read, text, frames):
    assert read(text)[0].frames == frames


def test_what_cannot_be_tagged_is_counted(read):
    notes = Counter()
    (sentence,) = read("a - (A1(A0*) (A0*)\nb - *) *\nc c (V*) *\nd - * *\ne - (V*) *\n", notes)
    assert sentence.frames == [[span("ARG1", 0, 2), span("V", 2, 3), span("C-V", 4, 5)]]
    assert notes == {NESTED: 1, WITHOUT_PREDICATE: 1}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("*)      (ARGM", "*       (ARGM", "line 3: this span is never closed"),
        ("(ARG1*", "*", r"line 6: '\*\)' closes a span"),
        ("(ARG1*", "ARG1", "line 3: expected a role"),
        ("want.01 (V*)", "want.01", "line 2: 9 columns"),
    ],
)
def test_a_fault_names_its_line(read, old, new, message):
    with pytest.raises(InputError, match=message):
        read(PROPBANK.replace(old, new))


def test_files_without_their_words_are_refused(read):
    with pytest.raises(InputError, match="words pasted"):
        read("- (A0*)\nrun (V*)\n")
    with pytest.raises(InputError, match="line 3: expected columns of roles"):
        read("Yes -\n\nrun run\n")
    with pytest.raises(InputError, match="skeleton"):
        read("doc 0 0 [WORD] VB (TOP*) go go.01 (V*)\n")


def conllu(rows):
    lines = (row.split() for row in rows.strip().splitlines())
    return "".join(
        "\t".join([str(n), word, "_", "X", "_", "_", head, relation, "_", "_", *roles]) + "\n"
        for n, (word, head, relation, *roles) in enumerate(lines, start=1)
    )


def test_head_words_grow_into_spans(read):
    text = conllu("""
        The    2  det       _       _       _
        soup   8  nsubj     _       ARG1    ARG1
        that   5  obj       _       R-ARG1  _
        Ann    5  nsubj     _       ARG0    _
        made   2  acl:relcl make.01 V       _
        is     8  cop       be.01   _       V
        very   8  advmod    _       _       _
        cold   0  root      _       _       ARG2
        ,      11 punct     _       _       _
        at     11 case      _       _       _
        last   8  obl       _       _       ARGM-TMP
        .      8  punct     _       _       _
    """)
    notes = Counter()
    skipped = "# propbank = no-up\n" + conllu("Hi 0 root")
    (sentence,) = read(f"# newdoc id = d\n{skipped}\n# sent_id = s\n{text}", notes)
    assert (sentence.id, sentence.group, notes) == ("s", "d", {UNANNOTATED: 1})
    assert sentence.frames == [
        [span("ARG1", 0, 2), span("R-ARG1", 2, 3), span("ARG0", 3, 4), span("V", 4, 5)],
        [span("ARG1", 0, 5), span("V", 5, 6), span("ARG2", 6, 8), span("ARGM-TMP", 9, 11)],
    ]
    with pytest.raises(InputError, match=r"line 1: .* roleset"):
        read(conllu("Hi 0 root"))


def test_the_real_files_hold_the_same_predicates():
    spans, heads = (
        list(read_roles(shared_data(f"up_ewt/{name}"), "utf-8", Counter()))
        for name in ("propbank-ewt-dev.gold_conll.xz", "en_ewt-up-dev.conllu.gz")
    )
    assert len(spans) == len(heads) == 1974
    assert sum(len(s.frames) for s in spans) == sum(len(s.frames) for s in heads) == 4977


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            CONLL_2005.replace("-     *      *\nwin", "-     *      -\nwin"),
            "line 4: expected a role",
        ),
        (PROPBANK + PROPBANK, "line 8: the word numbers skip or start again"),
        ("1 He - (A0*)\n2 ate eat (V*)\n", "line 1: expected the words in the first column"),
    ],
)
def test_what_would_be_misread_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        "He - (A0*)\nate eat (V*)\nran run *\n",
        "doc 0 0 Go VB * go go.01 (V*)\ndoc 0 1 run VB * run run.01 *\n",
        conllu("Go 0 root go.01 V\nrun 1 xcomp run.01 -"),
    ],
)
def test_a_predicate_with_no_column_is_counted(read, text):
    notes = Counter()
    (sentence,) = read(text, notes)
    assert notes == {WITHOUT_COLUMN: 1} and len(sentence.frames) == 1
    assert {own["role"] for own in sentence.frames[0]} <= {"ARG0", "V"}


def test_odd_words_and_numbers_are_read(read):
    assert read("Item\t-\n#\t-\n#win\t-\n")[0].tokens == ["Item", "#", "#win"]
    assert read("New York\t-\t(A0*)\nwins\twin\t(V*)\n")[0].tokens == ["New York", "wins"]
    (sentence,) = read(re.sub(r"doc 0 (\d)", r"doc 0.0 \1.0", PROPBANK))
    assert (sentence.tokens, sentence.frames) == (TOKENS, FRAMES)
