"""Small files that unpack to much are refused before they are parsed."""

import bz2
import gzip
import io
import json
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipelines.readers.prose import read_documents
from pipelines.readers.tables.pairs import read_pairs
from rlnli.data.rows.options import ReadOptions
from rlnli.errors import InputError
from rlnli.features.vectors import read_vectors
from rlnli.support.limits import MAX_LINE_CHARACTERS

HEADER = b"premise,hypothesis\n"


def zipped(parts):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return stream.getvalue()


def sheet_with(rows):
    book = openpyxl.Workbook()
    book.active.append(["premise", "hypothesis"])
    book.save(stream := io.BytesIO())
    with zipfile.ZipFile(stream) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    end = b"</sheetData>"
    return zipped({name: xml.replace(end, rows + end) for name, xml in parts.items()})


def parquet_of(text, times, *, in_one_list=False):
    column = pa.DictionaryArray.from_arrays(pa.repeat(0, times), [text])
    column = pa.ListArray.from_arrays([0, times], column) if in_one_list else column
    table = pa.table({"premise": column, "hypothesis": column})
    pq.write_table(table, stream := io.BytesIO(), compression="zstd", store_schema=False)
    return stream.getvalue()


FILES = {
    "size.csv.bz2": (lambda: bz2.compress(b"a" * 10**6) * 1000, "64,000,000 bytes"),
    "lines.zip": (lambda: zipped({"a.csv": HEADER + b"\r" * 2 * 10**6}), "1,200,000 lines"),
    "line.jsonl.gz": (lambda: gzip.compress(b"a" * 10**6) * 6, "5,000,000 characters"),
    "whole.json.gz": (lambda: gzip.compress(b"[" * 10**6 + b"\n") * 6, "5,000,000 characters"),
    "values.json.gz": (lambda: gzip.compress(b"[" + b"{}," * 10**6 + b"{}]"), "1,200,000 values"),
    "plain.csv": (lambda: b"a" * MAX_LINE_CHARACTERS, "line 1: over 50,000,000 characters"),
    "header.csv": (lambda: b"a," * 500_000, "line 1: a row of over 20,000 cells"),
    "row.csv": (lambda: HEADER + b"a," * 500_000, "line 2: a row of over 20,000 cells"),
    "row.tsv": (lambda: b"s1\ts2\n" + b"a\t" * 500_000, "line 2: a row of over 20,000 cells"),
    "keys.jsonl": (lambda: json.dumps(dict.fromkeys(range(20_001))).encode(), "20,000 cells"),
    "tags.xlsx": (lambda: sheet_with(b"<row/>" * 200_000), "100,000 XML tags"),
    "cells.xlsx": (lambda: sheet_with(b"<row>" + b"<c/>" * 30_000 + b"</row>"), "20,000 cells"),
    "far.xlsx": (lambda: sheet_with(b'<row r="2000000000"/>'), "a row past the 1,048,576"),
    "rows.parquet": (lambda: parquet_of("a", 2 * 10**6), "1,200,000 lines or rows"),
    "texts.parquet": (lambda: parquet_of("a" * 10**5, 1000), "64,000,000 bytes"),
    "list.parquet": (lambda: parquet_of("a" * 10**5, 1000, in_one_list=True), "64,000,000 bytes"),
}


@pytest.mark.parametrize("name", FILES)
def test_a_table_past_a_limit_is_refused(tmp_path, name):
    content, limit = FILES[name]
    (tmp_path / name).write_bytes(content())
    with pytest.raises(InputError, match=f"{name}.*{limit}"):
        next(read_pairs(tmp_path / name, ReadOptions()))


def test_prose_and_vectors_have_limits_too(tmp_path):
    path = tmp_path / "a.txt.gz"
    path.write_bytes(gzip.compress(b"a" + b" 0" * 500_000 + b"\n") * 6)
    with pytest.raises(InputError, match="5,000,000 characters"):
        next(read_documents([path]))
    with pytest.raises(InputError, match="line 1: over 20,000 numbers"):
        read_vectors(path, wanted=(), keep_first=1)


def test_a_file_that_only_repeats_itself_is_read(tmp_path):
    text = "a, " * 30_000  # More commas than a row may have cells.
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(HEADER + f'"{text}",b\n'.encode() * 100))
    (tmp_path / "a.parquet").write_bytes(parquet_of(text, 100))
    for path in tmp_path.iterdir():
        assert [pair.text_a for pair in read_pairs(path, ReadOptions())] == [text.strip()] * 100
