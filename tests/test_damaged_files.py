"""Each stored file, damaged in each way, gives a message and no traceback."""

import json
import pickle
import random
import shutil
from pathlib import Path

import pytest
import torch

from pipelines.cli import main
from rlnli.corpus.storage import corpus_record, open_corpus
from rlnli.errors import InputError
from rlnli.saved.run_folder import RunFolder
from rlnli.training.checkpoint import read_progress
from tests.helpers import ROOT, toy_pairs, write_pairs

ONE_PAIR = "--premise a --hypothesis b"


class Trap:
    def __reduce__(self):
        return open, ("sprung", "w")


def damages(file):
    content = file.read_bytes()
    yield from (b"", content[: len(content) // 2], b"<html>", b"[]", b"{}", pickle.dumps(Trap()))
    if file.suffix == ".json" and isinstance(record := json.loads(content), dict):
        for key in record:
            yield json.dumps({own: record[own] for own in record if own != key}).encode()


@pytest.mark.parametrize(
    ("version", "files", "command"),
    [
        ("v1", "out/corpus/*.json", "inspect out/corpus"),
        ("v1", "out/corpus/test/*", "evaluate out/esim out/corpus"),
        ("v1", "out/dman/model/*.[js]*", f"predict out/dman {ONE_PAIR}"),
        ("v1", "out/dman/*.*", "inspect out/dman"),
        ("v1", "out/dman/*.*", "train out/corpus --model dman --out out/dman --resume"),
        ("v1", "out/dman/*/last.pt", "train out/corpus --model dman --out out/dman --resume"),
        ("v1", "out/esim/*.*", "compare out/esim"),
        ("v1", "out/*.json", "run recipe.yaml --out out"),
        ("v4", "export/*.[jo]*", f"predict export {ONE_PAIR}"),
        ("v4", "teacher/model/*.[js]*", f"predict teacher {ONE_PAIR}"),
    ],
)
def test_damage_is_named(cli, capsys, tmp_path, monkeypatch, version, files, command):
    stored, refusals = ROOT / "tests/stored" / version, 0
    for file in sorted(stored.glob(files)):
        for number, content in enumerate(damages(file)):
            monkeypatch.chdir(shutil.copytree(stored, tmp_path / f"{file.name}{number}"))
            file.relative_to(stored).write_bytes(content)
            with pytest.raises(SystemExit) as stop:
                main(command.split())
            assert stop.value.code in (0, 2) and not Path("sprung").exists()
            refusals += "damaged" in capsys.readouterr().err
    assert refusals


def test_a_corpus_that_has_lost_rows_says_so(cli, tmp_path):
    corpus = shutil.copytree(ROOT / "tests/stored/v1/out/corpus", tmp_path / "corpus")
    shutil.copytree(corpus / "dev", corpus / "train", dirs_exist_ok=True)
    assert (
        "'train': 3, 'dev': 3, 'test': 3}, and corpus.json says"
        in cli("inspect", corpus, status=2).err
    )


def test_a_checkpoint_with_one_changed_weight_is_refused(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "tests/stored/v1", tmp_path / "v1"))
    file = Path("out/dman/checkpoints/last.pt")
    weight = torch.load(file)["weights"]["classify.weight"].numpy()
    file.write_bytes(file.read_bytes().replace(weight.tobytes(), (weight + 1).tobytes()))
    command = "train out/corpus --model dman --out out/dman --resume"
    assert "checksums do not match" in cli(*command.split(), status=2).err


def flips(file, count):
    """Flip one bit at a time, and leave the file whole at the end."""
    whole, chance = file.read_bytes(), random.Random(0)
    for _ in range(count):
        damaged = bytearray(whole)
        damaged[chance.randrange(len(whole))] ^= 1 << chance.randrange(8)
        file.write_bytes(damaged)
        yield
    file.write_bytes(whole)


def refusals(file, read, count=40):
    """Count the flips that are refused by the file's name. Any other must change nothing."""
    whole, refused = read(), 0
    for _ in flips(file, count):
        try:
            assert read() == whole
        except InputError as error:
            assert str(file) in str(error)
            refused += 1
    return refused


def rows(corpus):
    return {split: dataset.to_list() for split, dataset in open_corpus(corpus).items()}


def test_a_flipped_bit_in_any_file_of_a_corpus_is_named(cli, tmp_path):
    corpus, pairs = tmp_path / "corpus", write_pairs(tmp_path / "pairs.jsonl", toy_pairs())
    cli("prepare", "--train", pairs, "--split", "80/20", "--out", corpus)
    files = [file for file in corpus.rglob("*.*") if file.name != "README.md"]
    assert len(files) == 8
    for file in files:
        refused = refusals(file, lambda: (corpus_record(corpus), rows(corpus)))
        assert refused == 40 or (file.name == "corpus.json" and refused > 30)  # But white space.
        file.rename(tmp_path / "away")
        with pytest.raises(InputError, match=r"is missing|not a corpus"):
            open_corpus(corpus)
        (tmp_path / "away").rename(file)


def test_a_flipped_bit_in_a_runs_own_files_is_named(esim_run, tmp_path):
    run = RunFolder(shutil.copytree(esim_run, tmp_path / "run"))

    def progress():
        read = vars(read_progress(run.checkpoint))
        return read | {"best_weights": [value.tolist() for value in read["best_weights"].values()]}

    assert refusals(run.path / "run.json", run.record) > 30
    assert refusals(run.metrics, run.read_metrics) == 40
    assert refusals(run.config, lambda: run.require_same_model("esim", None)) == 40
    assert refusals(run.checkpoint, progress) == 40


def test_a_corpus_without_checksums_is_read_or_refused_after_any_flip(tmp_path):
    corpus, refused = shutil.copytree(ROOT / "tests/stored/v1/out/corpus", tmp_path / "c"), 0
    (shard,) = corpus.glob("test/*.arrow")
    for _ in flips(shard, 150):
        try:
            rows(corpus)
        except InputError as error:
            assert "is damaged" in str(error)
            refused += 1
    assert refused > 20
