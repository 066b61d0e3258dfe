"""Each stored file, damaged in each way, gives a message and no traceback."""

import json
import pickle
import shutil
from pathlib import Path

import pytest
import torch

from pipelines.cli import main
from tests.helpers import ROOT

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
