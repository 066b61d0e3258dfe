import hashlib
import json
import zipfile
from dataclasses import replace

import pytest
from datasets import load_from_disk

from pipelines.sources.downloads import CORPORA, VECTORS
from tests.helpers import LABELS

ROWS = "".join(
    json.dumps(
        {"sentence1": f"Dog {n}", "sentence2": "It runs", "gold_label": LABELS[n % 3]}
        | {"annotator_labels": [LABELS[n % 3]] * 5}
    )
    + "\n"
    for n in range(6)
)


@pytest.fixture
def publish(server, monkeypatch):
    """Serve a small zip in place of the publisher's."""

    def serve(table, name, members):
        path = server.folder / table[name].url.rsplit("/", 1)[1]
        with zipfile.ZipFile(path, "w") as archive:
            for member, text in members.items():
                archive.writestr(member, text)
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
        local = replace(table[name], url=f"{server.url}/{path.name}", sha256=digest)
        monkeypatch.setitem(table, name, local)
        return path

    return serve


@pytest.mark.parametrize(
    ("name", "splits"), [("snli", "train dev test"), ("mnli", "train dev dev_mismatched")]
)
def test_a_named_corpus_is_downloaded_once_with_its_votes(
    cli, publish, server, tmp_path, name, splits
):
    publish(CORPORA, name, dict.fromkeys(CORPORA[name].members.values(), ROWS) | {"Icon\r": ""})
    for out in ("first", "second"):
        cli("prepare", name, "--out", tmp_path / out)
        corpus = load_from_disk(tmp_path / out)
        assert list(corpus) == splits.split()
        assert corpus["dev"][1]["votes"] == [0, 5, 0]
    assert len(server.requests) == 1


@pytest.mark.parametrize(("fault", "message"), [("altered", "checksum"), ("gone", "save it as")])
def test_a_failed_download_leaves_nothing(cli, publish, tmp_path, fault, message):
    path = publish(CORPORA, "snli", {"a": "b"})
    path.write_text("<html>") if fault == "altered" else path.unlink()
    assert message in cli("prepare", "snli", "--out", tmp_path / "out", status=2).err
    assert not (tmp_path / "out").exists() and not any((tmp_path / "cache").iterdir())


def test_a_missing_encoder_is_found_before_the_vectors_download(cli, publish, server, tmp_path):
    publish(VECTORS, "glove.840B", {"v.txt": "dog 1 0\n"})
    (tmp_path / "rows.jsonl").write_text(ROWS)
    cli("prepare", "--train", tmp_path / "rows.jsonl", "--out", tmp_path / "corpus")
    flags = [
        "--model",
        "dman",
        "--encoder",
        "typo",
        "--out",
        tmp_path / "run",
        "vectors=glove.840B",
    ]
    assert "typo does not exist" in cli("train", tmp_path / "corpus", *flags, status=2).err
    assert not server.requests


def test_the_dman_recipe_downloads_snli_and_glove_unless_told_otherwise(cli, publish, tmp_path):
    publish(CORPORA, "snli", dict.fromkeys(CORPORA["snli"].members.values(), ROWS))
    publish(VECTORS, "glove.840B", {"glove.840B.300d.txt": "dog 1 0\nwas 0 1\n"})
    prose = tmp_path / "book.txt"
    prose.write_text(
        "".join(f"We left house {n} early because it was far too wet.\n" for n in range(9))
    )
    cli("run", "dman", "--out", tmp_path / "out", f"prose={prose}", "epochs=1", "model.hidden=4")
    vocabularies = json.loads((tmp_path / "out/dman/model/vocabulary.json").read_text())
    assert [vocabulary["words"] for vocabulary in vocabularies] == [["dog", "was"]] * 2
    assert json.loads((tmp_path / "out/scores.json").read_text())["n"] == 6
