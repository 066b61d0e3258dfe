import pickle
import shutil
from pathlib import Path

import pytest
import stanza
import torch

from annotators.stanza_models.annotator import PROCESSORS, StanzaAnnotator
from rlnli.errors import InputError
from rlnli.support.wording import in_shell

TEXTS = [["The", "dog", "sees", "Ann", "."]]
TRAINERS_NAMES = {
    "pos": "en_toy_nocharlm_tagger.pt",
    "lemma": "en_toy_nocharlm_lemmatizer.pt",
    "depparse": "en_toy_nocharlm_parser.pt",
    "constituency": "en_toy_nocharlm_constituency.pt",
    "ner": "en_toy_nocharlm_nertagger.pt",
}


@pytest.fixture
def folder(stanza_folder, tmp_path):
    return shutil.copytree(stanza_folder, tmp_path / "models")


@pytest.fixture(scope="module")
def expected(stanza_folder):
    return StanzaAnnotator(stanza_folder).annotate(TEXTS, PROCESSORS)


def checksums(folder):
    return {column: StanzaAnnotator(folder).checksum(column) for column in PROCESSORS}


def change_settings(path, **settings):
    saved = torch.load(path, weights_only=True)
    saved.get("params", saved)["config"].update(settings)
    torch.save(saved, path)


def test_a_moved_folder_gives_the_same_values_and_checksums(stanza_folder, folder, expected):
    before = checksums(stanza_folder)
    hidden = stanza_folder.rename(stanza_folder.with_name("hidden"))
    try:
        assert StanzaAnnotator(folder).annotate(TEXTS, PROCESSORS) == expected
        assert checksums(folder) == before
    finally:
        hidden.rename(stanza_folder)


def test_the_trainers_layout_is_read_and_never_written_to(folder, tmp_path, expected):
    before, own = checksums(folder), tmp_path / "own"
    for processor, name in TRAINERS_NAMES.items():
        (own / "saved_models" / processor).mkdir(parents=True)
        (folder / "en" / processor / "tiny.pt").rename(own / "saved_models" / processor / name)
    for other in ("pos/fr_gsd_tagger.pt", "depparse/en_toy_nocharlm_parser_checkpoint.pt"):
        (own / "saved_models" / other).touch()
    (folder / "en/pretrain").rename(own / "pretrain")
    listing = sorted(own.rglob("*"))
    assert StanzaAnnotator(own).annotate(TEXTS, PROCESSORS) == expected
    assert checksums(own) == checksums(own / "saved_models") == before
    assert sorted(own.rglob("*")) == listing


@pytest.mark.parametrize(
    ("kind", "changed"),
    [
        ("pretrain", set(PROCESSORS)),
        ("pos", {"pos", "lemma", "dep", "tree"}),
        ("lemma", {"lemma", "dep"}),
        ("constituency", {"tree"}),
    ],
)
def test_a_version_covers_just_the_files_that_its_column_needs(folder, kind, changed):
    before = {column: StanzaAnnotator(folder).version(column) for column in PROCESSORS}
    with (folder / "en" / kind / "tiny.pt").open("ab") as file:
        file.write(b"\0")
    assert {c for c in PROCESSORS if StanzaAnnotator(folder).version(c) != before[c]} == changed
    assert stanza.__version__ in before["pos"]


def test_character_models_are_found_by_name_and_count_in_the_checksum(folder):
    (folder / "resources.json").write_text("{}")
    files = {f"charlm_{way}_file": f"/gone/{way}/news.pt" for way in ("forward", "backward")}
    change_settings(folder / "en/pos/tiny.pt", charlm=True, **files)
    with pytest.raises(InputError, match=r"forward/news.pt, which is missing.*en/forward_charlm"):
        StanzaAnnotator(folder).checksum("pos")
    for way in ("forward", "backward"):
        (folder / f"en/{way}_charlm").mkdir()
        (folder / f"en/{way}_charlm/news.pt").write_text(way)
    before = StanzaAnnotator(folder).checksum("pos")
    (folder / "en/backward_charlm/news.pt").write_text("other")
    assert StanzaAnnotator(folder).checksum("pos") != before


def test_a_missing_model_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RLNLI_STANZA", "absent")
    annotator = StanzaAnnotator()
    assert annotator.folder == tmp_path / "absent"
    advice = "download-stanza.*train-stanza.*--stanza FOLDER or RLNLI_STANZA"
    with in_shell(), pytest.raises(InputError, match=f"no stanza constituency parser.*{advice}"):
        annotator.checksum("tree")
    with pytest.raises(InputError, match="no stanza tagger"):
        annotator.annotate(TEXTS, ["pos"])


def test_the_parser_runs_without_a_lemmatiser(folder, caplog):
    shutil.rmtree(folder / "en/lemma")
    annotator = StanzaAnnotator(folder)
    assert [word.lemma for word in annotator.parse(TEXTS)[0]] == TEXTS[0]
    assert "no lemmatiser" in caplog.text
    with pytest.raises(InputError, match="no stanza lemmatiser"):
        annotator.annotate(TEXTS, ["lemma"])


def test_two_models_are_ambiguous_unless_one_is_the_default(folder):
    shutil.copy(folder / "en/pos/tiny.pt", folder / "en/pos/other.pt")
    StanzaAnnotator(folder).checksum("pos")
    (folder / "resources.json").unlink()
    with pytest.raises(InputError, match=r"more than one tagger: en/pos/other\.pt, en/pos/tiny"):
        StanzaAnnotator(folder).checksum("pos")


def test_a_model_that_needs_a_transformer_is_refused(folder):
    (folder / "resources.json").unlink()
    change_settings(folder / "en/pos/tiny.pt", bert_model="some/bert")
    with pytest.raises(InputError, match="needs the transformer some/bert"):
        StanzaAnnotator(folder).annotate(TEXTS, ["pos"])


@pytest.mark.parametrize("text", ["<html>", "[]", '{"en": {"packages": 3}}'])
def test_a_damaged_resources_file_is_named(folder, text):
    (folder / "resources.json").write_text(text)
    with pytest.raises(InputError, match=r"resources\.json is (damaged|not laid out)"):
        StanzaAnnotator(folder).checksum("pos")


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.parametrize("kind", [*TRAINERS_NAMES, "pretrain"])
def test_a_pickled_object_is_refused_and_not_run(folder, tmp_path, kind, listed):
    if not listed:
        (folder / "resources.json").unlink()
    (folder / "en" / kind / "tiny.pt").write_bytes(pickle.dumps(Trap(tmp_path / "ran"), 2))
    with pytest.raises(InputError, match=rf"{kind}/tiny\.pt.*damaged"):
        StanzaAnnotator(folder).annotate(TEXTS, PROCESSORS)
    assert not (tmp_path / "ran").exists()


def test_a_plain_stanza_pipeline_reads_a_trained_folder(stanza_folder, expected):
    pipeline = stanza.Pipeline(
        "en", str(stanza_folder), tokenize_pretokenized=True, download_method=None, verbose=False
    )
    (sentence,) = pipeline(TEXTS).sentences
    assert [word.lemma for word in sentence.words] == expected["lemma"][0]
    assert sentence.constituency.leaf_labels() == TEXTS[0]
