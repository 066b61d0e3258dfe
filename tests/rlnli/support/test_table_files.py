import csv
import json
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rlnli.errors import InputError
from rlnli.support import table_files
from rlnli.support.table_files import SUFFIXES, Numeral, without_formula, write_table


def read(path):
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pylist()
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file) if path.suffix == ".csv" else map(json.loads, file))


@pytest.mark.parametrize(
    "cell", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\tx", "\rx", "  =1", "\n=1", "＝1", "-1e", "-A"]
)
def test_a_formula_stays_text_in_a_cell_and_in_the_header(tmp_path, cell):
    write_table(tmp_path / "t.csv", [{cell: cell}])
    assert read(tmp_path / "t.csv") == [{f"'{cell}": f"'{cell}"}]


def test_numbers_and_dashes_need_no_guard():
    cells = ["007", "-1", "+2.5", "-1e-05", "-3,5", "-", "--", "a=b", ""]
    assert list(map(without_formula, cells)) == cells


def test_a_spreadsheet_that_splits_at_other_marks_finds_them_in_quotes(tmp_path):
    write_table(tmp_path / "t.csv", [{"a": "x;=1+1", "b": "y\t=2"}])
    assert (tmp_path / "t.csv").read_text() == 'a,b\n"x;=1+1","y\t=2"\n'


@settings(max_examples=30)
@given(st.lists(st.text(st.sampled_from("a0 ,;\"'=-\n\r\té\u2028")), min_size=1, max_size=4))
def test_any_text_comes_back(tmp_path_factory, texts):
    folder = tmp_path_factory.mktemp("tables")
    for suffix in SUFFIXES:
        assert write_table(path := folder / f"t{suffix}", ({"t": t} for t in texts)) == len(texts)
        expected = map(without_formula, texts) if suffix == ".csv" else texts
        assert [row["t"] for row in read(path)] == list(expected)


def test_columns_and_types_that_show_in_a_later_chunk(tmp_path, monkeypatch):
    monkeypatch.setattr(table_files, "_ROWS_PER_CHUNK", 1)
    big = str(2**60 + 1)
    rows = [
        {"n": Numeral("1"), "mixed": Numeral("1.10"), "big": Numeral(big), "odd": {}, "z": None},
        {"n": Numeral("2.5"), "late": [1], "mixed": "x", "big": Numeral("0.5"), "odd": {}},
        {"z": date(2020, 1, 2), "n": np.float32(4), "mixed": "\ud800"},
    ]
    for suffix in SUFFIXES:
        write_table(tmp_path / f"t{suffix}", rows)
    assert pq.read_table(tmp_path / "t.parquet").to_pydict() == {
        "n": [1.0, 2.5, 4.0],
        "late": [None, [1], None],
        "mixed": ["1.10", "x", "\\ud800"],
        "big": [big, "0.5", None],
        "odd": ["{}", "{}", None],
        "z": [None, None, date(2020, 1, 2)],
    }
    assert (tmp_path / "t.csv").read_text().splitlines()[:3] == [
        "n,late,mixed,big,odd,z",
        f"1,,1.10,{big},{{}},",
        "2.5,[1],x,0.5,{},",
    ]
    assert '"mixed": 1.10,' in (tmp_path / "t.jsonl").read_text()
    last = read(tmp_path / "t.jsonl")[2]
    assert (last["z"], last["mixed"]) == ("2020-01-02", "\ud800")


def test_a_given_type_is_kept_if_the_cells_fit_it(tmp_path):
    path = tmp_path / "t.parquet"
    write_table(path, [{"a": 1, "b": "x"}], types={"a": pa.int8(), "b": pa.int8()})
    assert pq.read_schema(path).types == [pa.int8(), pa.string()]


def test_a_numbered_key_gives_way_even_to_a_name_that_comes_later(tmp_path):
    write_table(tmp_path / "t.jsonl", [{"a_2": 0, ("a", 1): 1}, {"A": 2, ("a", 1): 3}])
    assert read(tmp_path / "t.jsonl") == [
        {"A": None, "a_2": 0, "a_3": 1},
        {"A": 2, "a_2": None, "a_3": 3},
    ]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_fault_leaves_nothing_and_no_file_is_replaced(tmp_path, suffix):
    def failing():
        yield {"a": 1}
        raise InputError("Line 2 is bad.")

    path = tmp_path / f"t{suffix}"
    with pytest.raises(InputError, match="Line 2"):
        write_table(path, failing())
    assert list(tmp_path.iterdir()) == []
    assert write_table(path, [], columns=["a"]) == 0
    with pytest.raises(InputError, match="already exists"):
        write_table(path, [{"a": 1}])
    assert read(path) == []
