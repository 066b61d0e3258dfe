"""``--sheet`` and ``--encoding`` for each file, and the splits of a hub data set."""

import json
from pathlib import Path

import openpyxl
import pytest
import typer
from datasets import Dataset, DatasetDict

from pipelines.cli import app
from pipelines.readers.tables.per_file import file_settings
from rlnli.corpus.storage import open_corpus
from rlnli.data.rows.options import FileSettings
from rlnli.support.files import read_text


def rows(name):
    header = [["premise", "hypothesis", "label"]]
    return header + [[f"{name} café {n}", "h", n] for n in ("neutral", "entailment")]


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    book = openpyxl.Workbook()
    sheets = {"one": rows("one"), "two": rows("two"), "said": [["prediction"], *[["neutral"]] * 2]}
    for title, content in sheets.items():
        sheet = book.create_sheet(title)
        for row in content:
            sheet.append(row)
    book.save("book.xlsx")
    book.save("copy.xlsx")
    for name, encoding in {"win": "cp1252", "mac": "mac-roman", "plain": "utf-8"}.items():
        Path(f"{name}.csv").write_text("\n".join(map(",".join, rows(name))), encoding)


def first_texts():
    return " / ".join(split[0]["text_a"] for split in open_corpus(Path("out")).values())


@pytest.mark.parametrize(
    ("flags", "train", "test"),
    [
        ("--train book.xlsx --sheet one --test book.xlsx --sheet two", "one", "two"),
        ("--sheet=one --test=book.xlsx --sheet=two --train=book.xlsx", "two", "one"),
        ("--train book.xlsx --test book.xlsx --sheet test:one --sheet train:two", "two", "one"),
        ("--train book.xlsx --sheet two --test copy.xlsx", "two", "two"),
        ("--train book.xlsx --test win.csv --sheet one --encoding cp1252", "one", "win"),
        ("--train win.csv --encoding cp1252 --test mac.csv --encoding mac-roman", "win", "mac"),
        ("--train win.csv --test plain.csv --encoding cp1252", "win", "plain"),
        (
            "--train plain.csv --dev win.csv --encoding cp1252 --dev mac.csv --encoding macroman",
            "plain",
            "win",
        ),
    ],
)
def test_each_file_is_read_its_own_way(cli, flags, train, test):
    cli("prepare", *flags.split(), "--out", "out")
    assert first_texts() == f"{train} café neutral / {test} café neutral"


def test_one_sheet_excludes_nothing_of_another_and_their_ids_differ(cli):
    line = "--train book.xlsx --sheet one --train book.xlsx --sheet two --test plain.csv"
    cli("prepare", *line.split(), "--out", "all")
    assert len(set(open_corpus(Path("all"))["train"]["id"])) == 4
    cli("prepare", *line.split(), "--exclude", "copy.xlsx", "--sheet", "one", "--out", "out")
    assert first_texts() == "two café neutral / plain café neutral"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("prepare --train plain.csv --sheet one", "--sheet is for an Excel workbook, and none"),
        ("prepare --train book.xlsx --encoding cp1252", "--encoding is for a text file, and none"),
        ("prepare --train book.xlsx --test book.xlsx --sheet one", "would be read twice"),
        ("prepare --train book.xlsx --sheet one --sheet two", "given 2 times, and 1 of the files"),
        ("prepare --train book.xlsx --sheet one --dev win.csv --sheet two", "among: win.csv"),
        ("prepare --train book.xlsx --sheet trian:one", "Did you mean 'train'?"),
        ("prepare snli --encoding cp1252", "no file is named"),
        ("explain run . --encoding cp1252", "--encoding is for a text file, and none"),
        ("explain run --premise a --hypothesis b --sheet one", "no file is named"),
        ("annotate --with pos --text a --encoding cp1252", "no file is named"),
        ("compare run --sheet one", "no file is named"),
        ("mine hf:a/b.c --encoding cp1252", "--encoding is for a text file, and none"),
        ("train-stanza --train . --dev . --sheet one", "--sheet is for an Excel workbook"),
    ],
)
def test_a_flag_that_does_not_apply_is_refused(cli, line, message):
    assert message in cli(*line.split(), "--out", "out", status=2).err


def test_predictions_and_gold_labels_come_from_two_sheets(cli):
    line = "evaluate book.xlsx --sheet said book.xlsx --sheet two --json"
    assert json.loads(cli(*line.split()).out)["accuracy"] == 0.5


def test_one_sheet_is_that_of_the_gold_labels():
    settings = file_settings({"model": ["copy.xlsx"], "data": ["book.xlsx"]}, sheet="two")
    assert settings == {"model": [FileSettings()], "data": [FileSettings(sheet="two")]}


def test_predict_takes_the_flags_that_describe_its_file(cli, esim_run):
    output = cli("predict", esim_run, "book.xlsx", "--sheet", "two", "--label", "label")
    assert len(output.out.splitlines()) == 2 and "change nothing" in output.err


def test_the_settings_are_plain_data():
    files = {"train": ["book.xlsx", "win.csv"], "test": ["book.xlsx"]}
    assert file_settings(files, encoding="cp1252", sheet={"train": ["a", None], "test": "b"}) == {
        "train": [FileSettings(sheet="a"), FileSettings("cp1252")],
        "test": [FileSettings(sheet="b")],
    }


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "shift_jis", "iso2022_jp"])
def test_an_encoding_reads_its_own_files_and_garbles_none_in_utf8(encoding):
    text = "café\n" if encoding == "cp1252" else "猫がいる\n"
    for saved_as in (encoding, "utf-8", "utf-8-sig"):
        (path := Path(f"{saved_as}.txt")).write_text(text, saved_as)
        assert read_text(path, encoding) == text


def test_a_hub_data_sets_splits_are_mapped_or_named(cli, monkeypatch):
    splits = {
        name: Dataset.from_list(
            [dict(zip(rows(name)[0], row, strict=True)) for row in rows(name)[1:]]
        )
        for name in ("train_r1", "train_r2", "dev_r1", "dev_r2")
    }
    monkeypatch.setattr("datasets.load_dataset", lambda *_: DatasetDict(splits))
    line = "prepare hf:a/b --train train_r1 --train train_r2 --dev dev_r2 --out out"
    assert "not read: dev_r1 (2 rows)" in cli(*line.split()).err
    assert first_texts() == "train_r1 café neutral / dev_r2 café neutral"
    assert len(open_corpus(Path("out"))["train"]) == 4
    assert "none of train, dev and test: train_r1," in cli("prepare", "hf:a/b", "--out", "b").err
    wrong = cli("prepare", "hf:a/b", "--train", "r1", "--out", "c", status=2)
    assert "no split 'r1'" in wrong.err


@pytest.mark.parametrize("line", ["evaluate", "predict", "explain", "calibrate", "export --out x"])
def test_a_hub_name_reaches_its_step_as_typed(line):
    name, *flags = line.split()
    command = typer.main.get_command(app).commands[name]
    step = command.invoke(command.make_context(name, ["hf:./a//b", "plain.csv", *flags]))
    assert step.model == "hf:./a//b"


@pytest.mark.parametrize("sheets", ["{test: two, train: one}", "[one, two]"])
def test_a_recipe_gives_each_file_its_sheet(cli, sheets):
    step = f"{{command: prepare, train: book.xlsx, test: book.xlsx, sheet: {sheets}}}"
    Path("recipe.yaml").write_text(f"steps: {{out: {step}}}")
    cli("run", "recipe.yaml", "--out", "steps")
    Path("steps/out").rename("out")
    assert first_texts() == "one café neutral / two café neutral"


def test_each_book_is_mined_in_its_own_encoding(cli):
    text = "We left the café on {} very early, because it was far too wet outside."
    Path("books").mkdir()
    Path("books/a.txt").write_text(text.format("Monday"), "cp1252")
    Path("b.txt").write_text(text.format("Friday"), "mac-roman")
    line = "mine books --encoding cp1252 b.txt --encoding mac-roman --exclude book.xlsx --sheet one"
    cli(*line.split(), "--workers", 1, "--out", "out")
    texts = [text for split in open_corpus(Path("out")).values() for text in split["text_a"]]
    assert len(texts) == 2 and all("café" in text for text in texts)


def test_a_hidden_sheet_is_named_and_read_only_when_asked_for(cli):
    book = openpyxl.load_workbook("book.xlsx")
    book["two"].sheet_state = "hidden"
    book.save("book.xlsx")
    log = cli("prepare", "--train", "book.xlsx", "--out", "shown").err
    assert "hidden sheets are read only if --sheet names one: two." in log
    log = cli("prepare", "--train", "book.xlsx", "--sheet", "two", "--out", "out").err
    assert "hidden" not in log and first_texts() == "two café neutral"
