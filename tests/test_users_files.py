"""No command replaces a file that a user made or edited."""

import shutil
from pathlib import Path

import datasets
import pytest

from rlnli.corpus.storage import open_corpus
from tests.helpers import ROOT

NAMES = (
    "config.yaml run.json metrics.json README.md corpus.json model.json export.json recipe.json "
    "grid.json comparison.json table.md checksums.json resources.json training.json scores.json"
)
COMMANDS = [
    "prepare --train pairs.jsonl",
    "mine prose.txt",
    "teach out/corpus --teacher out/esim",
    "train out/corpus --model esim",
    "train out/corpus --model esim --resume",
    "calibrate out/esim out/corpus",
    "ensemble out/esim out/dman",
    "export out/esim",
    "explain out/esim --premise a --hypothesis b",
    "compare out/esim",
    "compare --train out/corpus --model esim",
    "run recipe.yaml",
]


@pytest.fixture
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "tests/stored/v1", tmp_path / "v1"))


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("command", COMMANDS)
def test_out_never_replaces_a_users_file(cli, stored, command):
    for number, name in enumerate(NAMES.split()):
        (out := Path(f"mine{number}")).joinpath("checkpoints").mkdir(parents=True)
        (out / name).write_text('{"seed": 1}')
        for target in (out, out / name):
            assert str(out) in cli(*command.split(), "--out", target, status=2).err
            assert contents(out) == {out / name: b'{"seed": 1}'}


def test_a_report_is_written_again_unless_it_was_edited(cli, stored):
    cli("compare", "out/esim", "--out", "report")
    cli("compare", "out/esim", "out/dman", "--out", "report")
    assert "dman" in Path("report/table.tex").read_text()
    Path("report/table.tex").write_text("My caption")
    before = contents("report")
    assert "table.tex is edited" in cli("compare", "out/esim", "--out", "report", status=2).err
    assert contents("report") == before
    Path("report/checksums.json").unlink()  # As release 0.1 left it.
    cli("compare", "out/esim", "--out", "report")
    assert b"My caption" in contents("report").values()


@pytest.mark.parametrize("is_early", [True, False])
def test_rewriting_a_corpus_keeps_an_edited_card_and_the_users_files(cli, stored, is_early):
    corpus = Path("out/corpus")
    if not is_early:
        cli("prepare", "--train", "pairs.jsonl", "--out", corpus := Path("new"))
        cli("teach", corpus, "--teacher", "out/dman")
        assert len(list(corpus.glob("README*"))) == 1
    datasets.load_from_disk(corpus).map(lambda row: {"length": len(row["text_a"])})
    assert list(corpus.glob("train/cache-*.arrow"))
    mine = {"README.md": b"My card", "checksums.json": b"Mine", "train/notes.arrow": b"Notes"}
    for name, content in mine.items():
        (corpus / name).write_bytes(content)
    cli("teach", corpus, "--teacher", "out/esim")
    assert set(mine.values()) <= set(contents(corpus).values())
    assert "model_votes" in open_corpus(corpus)["train"].column_names


def test_reading_what_a_crash_set_aside_renames_nothing(cli, stored):
    for folder in map(Path, ("out/corpus", "out/esim/model")):
        folder.rename(folder.with_name(f".{folder.name}.replaced"))
    before = contents("out")
    cli("inspect", "out/corpus")
    cli("inspect", "out/esim")
    cli("predict", "out/esim", "--premise", "a", "--hypothesis", "b")
    cli("teach", "out/corpus", "--teacher", "out/esim", "--out", "taught")
    assert contents("out") == before


@pytest.mark.parametrize("name", ["checkpoints", "checkpoints/.lock", "tensorboard"])
def test_a_resumed_run_writes_through_no_link(cli, stored, name):
    link, outside = Path("out/dman", name), Path("outside").absolute()
    outside.mkdir()
    (outside / ".lock").write_text("mine")
    shutil.copy("out/dman/checkpoints/last.pt", outside)
    shutil.rmtree(link, ignore_errors=True)
    link.unlink(missing_ok=True)
    link.symlink_to(outside / ".lock" if link.name == ".lock" else outside)
    before = contents(".")
    command = "train out/corpus --model dman --out out/dman --resume"
    assert "through a link" in cli(*command.split(), status=2).err
    assert contents(".") == before
