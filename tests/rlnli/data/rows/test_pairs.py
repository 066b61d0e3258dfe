import bz2
import csv
import gzip
import io
import json
import lzma
import zipfile

import pytest
from datasets import ClassLabel, Dataset
from hypothesis import given
from hypothesis import strategies as st

from pipelines.readers.tables.pairs import read_pairs
from rlnli import InputError
from rlnli.data.rows.columns import ColumnChoices
from rlnli.data.rows.labels import LabelRules
from rlnli.data.rows.options import ReadOptions
from tests.helpers import write_jsonl

CLEAN = 'premise,hypothesis,label\n"Yes, it is",N/A,neutral\nCafé,007,entailment\n'
EXPECTED = [("Yes, it is", "N/A", "neutral"), ("Café", "007", "entailment")]


def read(path, content=None, encoding="utf-8", **columns):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return list(read_pairs(path, ReadOptions(ColumnChoices(**columns), LabelRules(), encoding)))


def triples(pairs):
    return [(pair.text_a, pair.text_b, pair.gold) for pair in pairs]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", CLEAN),
        ("a.csv", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        ("a.csv", CLEAN.replace("\n", "\r")),
        ("a.csv", "Batch 7, March\n,,\n" + CLEAN.replace("\nCafé", "\n\n,,\nCafé") + "\n\n"),
        (
            "a.csv",
            "sep=;\n Premise ;HYPOTHESIS;Gold Label;\n"
            "Yes, it is;N/A; NEUTRAL;\nCafé;007;Entailment",
        ),
        ("a.csv", CLEAN.replace("Café", "premise,hypothesis,label\nCafé")),
        ("a.txt", "label\tsentence2\tsentence1\nneutral\tN/A\tYes, it is\nentailment\t007\tCafé\n"),
        (
            "a.tsv",
            '"s1"\t"s2"\t"label"\n"Yes, it is"\t"N/A"\t"neutral"\n"Café"\t"007"\t"entailment"',
        ),
        ("a.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)),
        ("a.csv.bz2", bz2.compress(CLEAN.encode())),
        ("a.CSV.XZ", lzma.compress(CLEAN.encode())),
        (
            "a.json",
            json.dumps([{"text_a": a, "text_b": b, "label": c} for a, b, c in EXPECTED], indent=1),
        ),
    ],
    ids=range(12),
)
def test_files_as_people_save_them(tmp_path, name, content):
    assert triples(read(tmp_path / name, content)) == EXPECTED


def test_a_zip_of_one_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("folder/a.csv", CLEAN)
        archive.writestr("__MACOSX/folder/._a.csv", "")
    assert triples(read(tmp_path / "a.zip")) == EXPECTED


def test_parquet_class_indices_take_their_stored_names(tmp_path):
    data = Dataset.from_dict({"premise": ["a", "b"], "hypothesis": ["c", "d"], "label": [0, -1]})
    data.cast_column("label", ClassLabel(names=["no", "yes"])).to_parquet(tmp_path / "a.parquet")
    assert [pair.gold for pair in read(tmp_path / "a.parquet")] == ["no", None]


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 3), ("utf-16", 1), ("utf-16-le", 1)])
def test_another_encoding_takes_a_flag(tmp_path, encoding, line):
    with pytest.raises(InputError, match=rf"a\.csv, line {line}: not utf-8.*encoding="):
        read(tmp_path / "a.csv", CLEAN.encode(encoding))
    assert triples(read(tmp_path / "a.csv", encoding=encoding)) == EXPECTED


TEXT = st.text(alphabet='ab ,;|"\n\té', min_size=1).map(lambda text: f"x{text}x")


@given(st.lists(st.tuples(TEXT, TEXT), min_size=1, max_size=4), st.sampled_from(",;|"))
def test_any_text_survives_a_csv_writer(tmp_path_factory, rows, separator):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([("premise", "hypothesis"), *rows])
    assert [(pair.text_a, pair.text_b) for pair in read(path)] == rows


def test_quotes_in_a_tsv_are_text_unless_a_spreadsheet_added_them(tmp_path):
    cells = ['"Stop, she said', '"Go"', '"He said ""no"""']
    content = "premise\thypothesis\n" + "".join(f"{cell}\tb\n" for cell in cells)
    texts = [pair.text_a for pair in read(tmp_path / "a.tsv", content)]
    assert texts == ['"Stop, she said', '"Go"', 'He said "no"']


def test_json_rows_may_leave_out_an_annotator_or_a_text_but_not_every_row(tmp_path):
    rows = [{"s1": "a", "s2": None, "ann": "x"}, {"s1": "a", "s2": "b", "bo": "y"}]
    path = write_jsonl(tmp_path / "a.jsonl", rows)
    pairs = read(path, votes=("ann", "bo"))
    assert [(pair.text_b, pair.votes) for pair in pairs] == [("", {"x": 1}), ("b", {"y": 1})]
    with pytest.raises(InputError, match="no column 'cy' for votes="):
        read(path, votes=("ann", "cy"))


def test_a_parse_follows_its_text_when_the_texts_are_swapped(tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", [{"s1": "a", "s2": "b", "s1_parse": "(X a)"}])
    assert read(path, text_a="s2", text_b="s1")[0].parses == {"parse_b": "(X a)"}


def test_json_numbers_keep_their_spelling(tmp_path):
    content = '{"premise": 1.50, "hypothesis": "null", "label": 1.0, "id": 7}\n'
    (pair,) = read(tmp_path / "a.jsonl", content)
    assert (pair.text_a, pair.text_b, pair.gold, pair.id) == ("1.50", "null", "1", "7")


@pytest.mark.parametrize("votes", ["label1", "label1\tlabel2\tlabel3\tlabel4\tlabel5"])
def test_in_glues_ragged_layout_gold_is_the_last_field(tmp_path, votes):
    content = f"index\tsentence1\tsentence2\t{votes}\tgold_label\n0\ta\tb\tneutral\tneutral\n"
    content += "1\tc\td\tneutral" + "\tentailment" * 5 + "\n"
    pairs = read(tmp_path / "train.tsv", content)
    assert [pair.gold for pair in pairs] == ["neutral", "entailment"]
    assert [pair.votes for pair in pairs] == [{"neutral": 1}, {"neutral": 1, "entailment": 4}]


@pytest.mark.parametrize(
    ("fields", "columns"),
    [
        ({"annotator_labels": ["neutral", "neutral", "entailment", "", ""]}, ()),
        ({"label1": "neutral", "label2": "Neutral", "label3": "entailment", "label4": None}, ()),
        ({"votes": {"neutral": 2, "entailment": 1, "contradiction": 0}}, ()),
        ({"votes": "['neutral', 'neutral', 'entailment']"}, ()),
        ({"votes": "['neutral' 'neutral' 'entailment']"}, ()),
        ({"votes": "('neutral', nan, 'neutral', 'entailment')"}, ()),
        ({"votes": "Counter({'neutral': 2, 'entailment': 1})"}, ()),
        ({"rater1": "neutral", "rater2": "NA", "rater3": "neutral", "rater4": "entailment"}, ()),
        ({"votes": "neutral; neutral; entailment"}, ()),
        ({"Ann": "neutral", "Bo": "entailment", "Cy": "neutral"}, ("ann", "bo", "cy")),
        ({"entailment": 1, "neutral": 2}, ("entailment", "neutral")),
    ],
)
def test_votes_in_each_form(tmp_path, fields, columns):
    path = write_jsonl(tmp_path / "a.jsonl", [{"premise": "a", "hypothesis": "b"} | fields])
    assert read(path, votes=columns)[0].votes == {"neutral": 2, "entailment": 1}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", CLEAN + "only one,neutral\n", "line 4: 2 fields, and the header has 3"),
        ("a.csv", CLEAN + "a, b,c,neutral\n", "line 4: 4 fields.*needs quotes"),
        ("a.csv", CLEAN + '"open,b,neutral\nc,d,neutral\n', "line 4: a quote is not closed"),
        ("a.csv", "Title\nleft;right\na;b\n", "line 2: no column.*'left', 'right'.*text_a="),
        ("a.csv", "premise,hypothesis,label,Label\n", "2 columns are named 'label'"),
        ("a.csv", "s1,s2,label1,gold_label\nWell, it snows,cold,no,no", "line 2: 5 fields"),
        ("a.csv", "\n \n", "is empty"),
        (
            "a.tsv",
            "sentence1\tsentence2\tlabel1\tgold_label\na\tneutral\tneutral\n",
            "line 2: 3 fields",
        ),
        ("a.jsonl", '\n{"premise": "a"}', "line 2: no column for the second text"),
        ("a.jsonl", '{"premise": "a", "hypothesis": [1]}', "line 1, 'hypothesis': expected text"),
        ("a.jsonl", '{"premise": "a", "hypothesis": "\\ud83d"}', "line 1.*surrogate"),
        ("a.jsonl", '{"premise": "a", "hypothesis": "b"}\n{"prem', "line 2: not valid JSON"),
        ("a.jsonl", '{"premise": "a", "hypothesis": "b", "votes": [0, 3]}', "labels or counts"),
        ("a.jsonl", "1", "line 1: expected a JSON object"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-9], "cannot be read"),
        ("a.parquet", "not really", "not a readable Parquet file"),
        ("a.xlsx", "", "not a readable Excel workbook"),
    ],
    ids=range(17),
)
def test_bad_input_names_its_file_and_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(tmp_path / name, content)


def test_labels_in_scientific_notation_are_whole_numbers(tmp_path):
    content = "s1,s2,label\na,b,1.000000000000000000e+00\nc,d,0E+00\ne,f,2.5e+00\n"
    assert [pair.gold for pair in read(tmp_path / "a.csv", content)] == ["1", "0", "2.5e+00"]


TEXT = st.text(st.characters(exclude_categories=["C", "Z"], include_characters=" "), min_size=1)


@given(
    rows=st.lists(st.tuples(TEXT, TEXT, st.sampled_from(["neutral", "entailment"])), min_size=1),
    separator=st.sampled_from(",;|\t"),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    above=st.sampled_from(["", "\ufeff", "Round 2\n\n"]),
    typed=st.sampled_from([str.lower, str.upper, " {} ".format]),
    gap=st.sampled_from([[], [[]], [["", "", ""]]]),
)
def test_any_way_of_saving_gives_the_same_rows(
    tmp_path_factory, rows, separator, end, above, typed, gap
):
    stream = io.StringIO()
    writer = csv.writer(stream, delimiter=separator, lineterminator=end, quoting=csv.QUOTE_ALL)
    for a, b, label in [(typed("premise"), typed("hypothesis"), "label"), *rows]:
        writer.writerows([[a, b, typed(label)], *gap])
    pairs = read(tmp_path_factory.getbasetemp() / "saved.csv", above + stream.getvalue())
    assert triples(pairs) == [(a.strip(), b.strip(), label) for a, b, label in rows]
