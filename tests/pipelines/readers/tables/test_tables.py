"""Workbooks as they look on the screen, and headers that come again."""

import zipfile
from functools import partial

import openpyxl
import pytest

from pipelines.readers.tables.files import read_rows
from pipelines.readers.tables.pairs import file_table, read_pairs
from pipelines.readers.tables.texts import single_texts
from rlnli.data.rows.columns import ColumnChoices, find_layout
from rlnli.data.rows.options import ReadOptions
from rlnli.data.rows.questions import questions_in
from rlnli.errors import InputError
from tests.helpers import write_jsonl

HEADER = ["premise", "hypothesis", "label"]


def read(path):
    check = partial(find_layout, choices=ColumnChoices())
    return [row.values for row in read_rows(path, encoding="utf-8", check_header=check)]


def workbook(path, rows, *, merged=(), edits=None):
    """``edits`` change the XML to what other programs write."""
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.create_sheet("Totals").append(["=1+1"])
    book.save(path)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, xml in parts.items():
            xml = xml.replace("<v />", "<v></v>").replace("<v/>", "<v></v>")
            for old, new in (edits or {}).items():
                xml = xml.replace(old, new)
            archive.writestr(name, xml)
    return path


def test_a_merged_cell_reads_as_its_value_and_a_heading_stays_one_cell(tmp_path):
    rows = [[*HEADER, "second"], ["p", "h", "yes"], [None, "i", "no", "no"], ["Batch 2"]]
    rows += [["q", "h", "yes", "no"], ["r", "h"]]
    path = workbook(tmp_path / "a.xlsx", rows, merged=["A2:A3", "C2:D2", "A4:D4", "D5:D6"])
    assert read(path) == [
        ["p", "h", "yes", "yes"],
        ["p", "i", "no", "no"],
        ["Batch 2", "", "", ""],
        ["q", "h", "yes", "no"],
        ["r", "h", "", "no"],
    ]


@pytest.mark.parametrize(
    ("edits", "value"),
    [
        ({}, None),
        ({"<v></v>": "<v>0</v>"}, None),  # XlsxWriter's stand-in.
        ({"<v></v>": "<v>0</v>", 'fullCalcOnLoad="1"': ""}, "0"),
        ({"<v></v>": "<v>1</v>"}, "1"),
        ({'<c r="C2">': '<c r="C2" t="str">'}, ""),  # As =IF(..., "") is saved.
    ],
)
def test_a_formula_gives_its_saved_value_or_is_refused(tmp_path, edits, value):
    path = workbook(tmp_path / "a.xlsx", [HEADER, ["p", "h", "=D2"]], edits=edits)
    if value is None:
        with pytest.raises(InputError, match="sheet 'Sheet', C2: a formula with no saved value"):
            read(path)
    else:
        assert read(path) == [["p", "h", value]]


@pytest.mark.parametrize("error", ["#N/A", "#REF!", "#DIV/0!", "#WERT!"])
def test_a_spreadsheet_error_is_no_text(tmp_path, error):
    rows = [["context", "question", "text"], [error, "#1 fan?", error]]
    path = workbook(tmp_path / "a.xlsx", rows)
    (question,) = questions_in(file_table(path, ReadOptions()), ReadOptions(), labelled=False)
    ((record,),) = single_texts(path, ReadOptions())
    (pair,) = read_pairs(path, ReadOptions(ColumnChoices("context", "question")))
    assert (question.context, record["text"], pair.text_a, pair.text_b) == ("", "", "", "#1 fan?")


@pytest.mark.parametrize(
    "again",
    [
        "Premise,Hypothesis,Label",
        '\ufeffPREMISE," hypothesis ",label_,',
        "sentence1,sentence2,gold_label",
    ],
)
def test_a_repeated_header_is_passed_over_and_counted(tmp_path, caplog, again):
    caplog.set_level("INFO", "rlnli")
    path = tmp_path / "a.csv"
    path.write_text(f"premise,hypothesis,label\np,h,yes\n{again}\nPremise,Answer,no\n", "utf-8")
    assert read(path) == [["p", "h", "yes"], ["Premise", "Answer", "no"]]
    assert "1 repeated headers" in caplog.text


def test_a_header_that_became_a_json_row_is_passed_over(tmp_path):
    rows = [{name: name.title() for name in HEADER}, dict(zip(HEADER, "phy", strict=True))]
    assert read(write_jsonl(tmp_path / "a.jsonl", rows)) == [["p", "h", "y"]]


@pytest.mark.parametrize("again", ["Hypothesis,Premise,Label", "gold_label,sentence1,sentence2"])
def test_a_header_in_another_order_is_refused(tmp_path, again):
    (tmp_path / "a.csv").write_text(f"premise,hypothesis,label\np,h,yes\n{again}\n")
    with pytest.raises(InputError, match="line 3: another header"):
        read(tmp_path / "a.csv")


@pytest.mark.parametrize("header", ["", "query\tpositive\tnegative\n"])
def test_triples_are_named_as_such(tmp_path, header):
    (tmp_path / "a.tsv").write_text(header + "who runs\tAnn runs.\tBo sits.\n" * 2)
    with pytest.raises(InputError, match="Triples of a query"):
        list(read_pairs(tmp_path / "a.tsv", ReadOptions()))
