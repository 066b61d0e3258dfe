"""Made-up rows in the layouts of published files, with and without their headers."""

import json
import re

import pytest

from pipelines.readers.tables.pairs import read_pairs
from rlnli import InputError
from rlnli.data.rows.columns import ColumnChoices
from rlnli.data.rows.labels import LabelRules
from rlnli.data.rows.options import ReadOptions

ROWS = [('"Why, she asks', "Owls hunt at dusk .", "1"), ("Is it 7 ?", "007", "0")]
# The header, if the publisher gives one, and a row.
LAYOUTS = {
    "wang": (None, "{label}\t{a}\t{b}\t90{n}"),
    "quora": ("id\tqid1\tqid2\tquestion1\tquestion2\tis_duplicate", "{n}\t3\t4\t{a}\t{b}\t{label}"),
    "mrpc": ("\ufeffQuality\t#1 ID\t#2 ID\t#1 String\t#2 String", "{label}\t70{n}\t81\t{a}\t{b}"),
    "trecqa": ("qtext,label,atext", '"{quoted_a}",{label},{b}'),
    "wikiqa.txt": (None, "{a}\t{b}\t{label}"),
    "wikiqa.tsv": (
        "QuestionID\tQuestion\tDocumentID\tDocumentTitle\tSentenceID\tSentence\tLabel",
        "Q{n}\t{a}\tD1\tOwl\tD1-{n}\t{b}\t{label}",
    ),
}
PLAIN = "Who hunts ?\tOwls do .\t1\nWho hunts ?\tIt rains .\t0\n"


@pytest.fixture
def read(tmp_path):
    def read(content, task="nli", *, labelled=True, **columns):
        path = tmp_path / ("a.json" if content[0] == "[" else "a.txt")
        path.write_text(content, encoding="utf-8")
        rules = LabelRules() if labelled else None
        options = ReadOptions(ColumnChoices(**columns), rules, ranks=task == "ranking")
        return list(read_pairs(path, options))

    return read


def triples(pairs):
    return [(pair.text_a, pair.text_b, pair.gold) for pair in pairs]


@pytest.mark.parametrize(
    ("header", "row"),
    dict.fromkeys((own, row) for header, row in LAYOUTS.values() for own in (header, None)),
)
def test_every_row_is_read_with_or_without_the_header(read, header, row):
    lines = [
        row.format(n=n, a=a, quoted_a=a.replace('"', '""'), b=b, label=label)
        for n, (a, b, label) in enumerate(ROWS)
    ]
    assert triples(read("\n".join(filter(None, [header, *lines])))) == ROWS


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.replace("\t", ";"),
        PLAIN.replace("\n", "\t\t\r\n"),
        "\ufeff\n\t\t\n" + PLAIN.replace("\n", "\n\n"),
        PLAIN.replace("1", " 1.0"),
        re.sub(r"[^\t\n]+", r'"\g<0>"', PLAIN),
    ],
)
def test_a_file_without_a_header_as_people_save_it(read, content):
    assert triples(read(content)) == triples(read("text_a\ttext_b\tlabel\n" + PLAIN))


@pytest.mark.parametrize("at", [0, 1, 2])
def test_a_row_that_reads_like_a_header_loses_no_row(read, at):
    lines = PLAIN.splitlines()
    lines.insert(at, "Question\tAnswer\t0")
    assert triples(read("\n".join(lines))) == [tuple(line.split("\t")) for line in lines]


def test_a_title_that_reads_like_a_row_is_still_a_title(read):
    headed = "text_a\ttext_b\tlabel\n" + PLAIN
    assert triples(read("Batch 7\texported today\t1\n" + headed)) == triples(read(headed))


def test_scitails_words_are_labels_too(read):
    pairs = read("Ice is cold.\tIce is not hot.\tentails\nIt rains.\tIce melts.\tneutral\n")
    assert [pair.gold for pair in pairs] == ["entails", "neutral"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("My questions\n" + PLAIN, "line 1: .*If it is a title, remove it"),
        ("left\tright\tparaphrase\n" + PLAIN, "line 1: .*If it is a header, name its columns"),
        ("0\t1\t2\n" + PLAIN, "line 1: .*unlike the rows below"),
        ("p\th\tentailment\n" + "Owls hunt.\tBirds eat.\tneutral\n" * 2, "line 1: .*a header"),
        ("17\t1\tOwls hunt at night\n18\t0\tIt rains\n", "line 1: no column for the first text"),
        (PLAIN + "question\tanswer\tlabel\n" + PLAIN, "line 3: a header, with rows of data above"),
        (PLAIN + "Who ?\t1\n", "line 3: 2 fields, and the first row has 3"),
        (PLAIN + "Who\t?\tOwls\t1\n", "line 3: 4 fields, and the first row has 3"),
        ("0\tWho ?\tOwls\t1\n1\tWho ?\tRain\t0\n", "line 1: there is no header.*could be"),
        ("Who hunts ?\tOwls do .\n" * 2, "line 1: no column for the first text"),
    ],
)
@pytest.mark.parametrize("labelled", [True, False])
def test_doubt_about_the_columns_is_an_error(read, content, message, labelled):
    with pytest.raises(InputError, match=f"a.txt, {message}"):
        read(content, labelled=labelled)


def test_named_columns_need_a_header(read):
    with pytest.raises(InputError, match="line 1: no column 'left' for text_a="):
        read(PLAIN, text_a="left")


def test_a_quoted_text_may_span_lines_but_a_stray_quote_takes_no_row(read):
    pairs = read(
        'id\tquestion1\tquestion2\tis_duplicate\n1\t"Why\n\n""so""?\n"\t"How\nso?"\t1\n'
        '2\t"Stop\tGo"\t0\n'
    )
    assert triples(pairs) == [('Why\n\n"so"?', "How\nso?", "1"), ('"Stop', 'Go"', "0")]
    assert pairs[1].place.endswith("line 7")
    pairs = read('label\ts1\ts2\n1\ta\t"Stop\n0\tb\tGo"\n')
    assert triples(pairs) == [("a", '"Stop', "1"), ("b", 'Go"', "0")]


def test_names_that_one_corpus_uses_mean_nothing_elsewhere(read):
    content = "qid,question,answer,quality\nq7,a,b,1\n"
    assert [(pair.group, pair.gold) for pair in read(content)] == [(None, "")]
    assert read(content, "ranking")[0].group == "q7"


def selqa(**changes):
    item = {"question": "Who?", "article": "Owl", "answers": [1], "candidates": ["No.", "Owls."]}
    return json.dumps([item, item | changes])


def test_selqa_gives_a_row_per_candidate_and_a_question_per_object(read):
    pairs = read(selqa(answers=[0, 1]), "ranking")
    assert [(pair.group, pair.text_b, pair.gold) for pair in pairs] == [
        ("1", "No.", "0"),
        ("1", "Owls.", "1"),
        ("2", "No.", "1"),
        ("2", "Owls.", "1"),
    ]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"answers": [2]}, "item 2: 'answers' must list positions.*from 0 to 1"),
        ({"answers": ["Owls."]}, "item 2: 'answers' must list positions"),
        ({"candidates": []}, "item 2: the question has no candidates"),
        ({"candidates": ["No.", ["Owls."]]}, "item 2, candidate 1.*expected text"),
    ],
)
def test_a_faulty_selqa_object_is_named(read, changes, message):
    with pytest.raises(InputError, match=message):
        read(selqa(**changes), "ranking")
