import hashlib
import json
import shutil

import pytest
import stanza

from annotators.stanza_models.annotator import PROCESSORS, StanzaAnnotator
from rlnli.errors import InputError

TEXTS = [["The", "dog", "sees", "Ann", "."]]
# The names in stanza's English default package.
OFFICIAL = {
    "pos": "combined_charlm",
    "lemma": "combined_nocharlm",
    "depparse": "combined_charlm",
    "constituency": "ptb3-revised_charlm",
    "ner": "ontonotes-ww-multi_charlm",
    "pretrain": "conll17",
}


@pytest.fixture
def publisher(server, stanza_folder, monkeypatch):
    """Serve the tiny models as stanza's publishers serve theirs."""
    english = {"lang_name": "English"}
    for kind, name in OFFICIAL.items():
        served = server.folder / "en" / kind / f"{name}.pt"
        served.parent.mkdir(parents=True)
        shutil.copy(stanza_folder / "en" / kind / "tiny.pt", served)
        english[kind] = {name: {"md5": hashlib.md5(served.read_bytes()).hexdigest()}}
        if kind not in ("lemma", "pretrain"):
            english[kind][name]["dependencies"] = [{"model": "pretrain", "package": "conll17"}]
    unused = {"tokenize": "combined", "mwt": "combined", "sentiment": "sstplus_charlm"}
    english |= {kind: {name: {"md5": "0"}} for kind, name in unused.items()}
    default = {kind: name for kind, name in OFFICIAL.items() if kind != "pretrain"}
    english["packages"] = {"default": default | unused}
    resources = {"en": english, "url": f"{server.url}/{{lang}}/{{filename}}"}
    listing = server.folder / f"resources_{stanza.__resources_version__}.json"
    listing.write_text(json.dumps(resources))
    monkeypatch.setenv("STANZA_RESOURCES_URL", server.url)
    monkeypatch.setenv("STANZA_MODEL_URL", "default")
    return server


def test_it_fetches_just_our_processors_once(cli, publisher, stanza_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("RLNLI_STANZA", str(tmp_path / "models"))
    assert str(tmp_path / "models") in cli("download-stanza").out
    cli("download-stanza")
    models = sorted(path for path in publisher.requests if path.endswith(".pt"))
    assert models == sorted(f"/en/{kind}/{name}.pt" for kind, name in OFFICIAL.items())
    expected = StanzaAnnotator(stanza_folder).annotate(TEXTS, PROCESSORS)
    assert StanzaAnnotator().annotate(TEXTS, PROCESSORS) == expected


def test_a_file_that_fails_its_checksum_is_not_kept(cli, publisher, tmp_path):
    (publisher.folder / "en/pos/combined_charlm.pt").write_text("<html>")
    output = cli("download-stanza", "--out", tmp_path / "models", status=2)
    assert "combined_charlm.pt did not arrive with its published checksum" in output.err
    with pytest.raises(InputError, match="no stanza tagger"):
        StanzaAnnotator(tmp_path / "models").checksum("pos")


def test_a_network_failure_is_one_message(cli, server, tmp_path, monkeypatch):
    monkeypatch.setenv("STANZA_RESOURCES_URL", server.url)
    output = cli("download-stanza", "--out", tmp_path / "models", status=2)
    _, message = output.err.splitlines()
    assert "could not be downloaded (HTTPError)" in message and "train-stanza" in message


def test_trained_models_are_not_displaced(cli, publisher, stanza_folder):
    assert "from train-stanza" in cli("download-stanza", "--out", stanza_folder, status=2).err
    assert publisher.requests == []


@pytest.mark.parametrize("name", ["resources.json", "en/pos/combined_charlm.pt"])
def test_a_users_file_is_not_replaced(cli, publisher, tmp_path, name):
    (file := tmp_path / "models" / name).parent.mkdir(parents=True)
    file.write_text("{}")
    error = cli("download-stanza", "--out", tmp_path / "models", status=2).err
    assert f"{file} is not as stanza's publishers made it" in error and file.read_text() == "{}"


def test_a_model_that_was_published_earlier_is_updated(cli, publisher, tmp_path):
    cli("download-stanza", "--out", tmp_path / "models")
    served = publisher.folder / "en/pos/combined_charlm.pt"
    (listing,) = publisher.folder.glob("resources_*.json")
    digests = [hashlib.md5(content).hexdigest() for content in (served.read_bytes(), b"newer")]
    listing.write_text(listing.read_text().replace(*digests))
    served.write_bytes(b"newer")
    cli("download-stanza", "--out", tmp_path / "models")
    assert (tmp_path / "models/en/pos/combined_charlm.pt").read_bytes() == b"newer"
