import json
import subprocess

import pytest

from pipelines.sources import downloads
from rlnli.corpus.storage import open_corpus
from tests.helpers import TINY_LABELLER, span, toy_pairs, toy_roles, write_conll_2005, write_pairs
from tests.pipelines.readers.treebanks.test_roles import conllu


def test_from_a_file_to_scores_and_predictions(cli, labeller_run, tmp_path):
    file, corpus = write_conll_2005(tmp_path / "roles.txt", toy_roles(60)), tmp_path / "corpus"
    cli("prepare", "--task", "srl", "--train", file, "--split", "60/20/20", "--out", corpus)
    rows = [row for split in open_corpus(corpus).values() for row in split]
    rows.sort(key=lambda row: int(row["id"].split(":")[1]))
    assert [row["srl"] for row in rows] == list(toy_roles(60)["srl"])
    assert [rows[1]["text"][a:b] for a, b in rows[1]["offsets"]] == rows[1]["tokens"]
    assert "| ARG0 |" in (corpus / "README.md").read_text()

    settings = [f"{key}={value}" for key, value in TINY_LABELLER.items()]
    assert (
        "span F1"
        in cli("train", corpus, "--model", "srl", "--out", tmp_path / "run", *settings).out
    )
    scores = json.loads(cli("evaluate", labeller_run, file, "--json").out)
    assert (scores["n"], scores["f1"], scores["f1_detected"]) == (60, 1, 1)
    assert "predicate_f1" in cli("evaluate", labeller_run, corpus).out
    predicted = [json.loads(line) for line in cli("predict", labeller_run, corpus).out.splitlines()]
    assert [row["srl"] for row in predicted] == list(open_corpus(corpus)["test"]["srl"])
    (tmp_path / "texts.txt").write_text("The dog runs.\n")
    line = json.loads(cli("predict", labeller_run, tmp_path / "texts.txt").out)
    assert line["srl"] == [[span("ARG0", 0, 2), span("V", 2, 3)]]


def test_pairs_and_roles_are_not_taken_for_each_other(cli, labeller_run, esim_run, tmp_path):
    roles = write_conll_2005(tmp_path / "roles.conll", toy_roles(6))
    pairs = write_pairs(tmp_path / "pairs.jsonl", toy_pairs(6))
    cli("prepare", "--task", "srl", "--test", tmp_path, "--out", tmp_path / "roles")
    cli("prepare", "--test", pairs, "--out", tmp_path / "pairs")
    out = ("--out", tmp_path / "out")
    for arguments, message in [
        (("evaluate", esim_run, tmp_path / "roles"), "the model reads pairs"),
        (("evaluate", labeller_run, tmp_path / "pairs"), "holds pairs"),
        (("evaluate", labeller_run, roles, "--label-map", "ARG0=ARG1"), "no option for"),
        (("predict", labeller_run, "--premise", "a", "--hypothesis", "b"), "--text TEXT"),
        (("prepare", "--task", "srl", "--train", pairs, *out), "pairs.jsonl"),
        (("prepare", "--task", "srl", "--train", roles, "--label", "x", *out), "takes no --label"),
        (("prepare", "snli", "--task", "srl", *out), "name up-ewt"),
        (("annotate", tmp_path / "roles", "--with", "srl", "--labeller", labeller_run), "of pairs"),
    ]:
        assert message in cli(*arguments, status=2).err


def test_a_folder_gives_each_document_once_and_predict_reads_its_words(cli, labeller_run, tmp_path):
    for name in ("a.v4_gold_conll", "a.v4_auto_conll", "b.v4_auto_conll"):
        file = write_conll_2005(tmp_path / name, toy_roles(3))
    output = cli("prepare", "--task", "srl", "--train", tmp_path, "--out", tmp_path / "out")
    assert "train: 6 sentences" in output.out
    lines = cli("predict", labeller_run, file).out.splitlines()
    assert [json.loads(line)["tokens"] for line in lines] == list(toy_roles(3)["tokens"])


@pytest.fixture
def published(server, monkeypatch):
    file = server.folder / "up.conllu"
    file.write_text(conllu("Owls 2 nsubj _ ARG0\nhunt 0 root hunt.01 V"))
    blob = subprocess.check_output(["git", "hash-object", "--no-filters", file], text=True).strip()
    remote = downloads.GitFile(f"{server.url}/up.conllu", blob)
    monkeypatch.setitem(downloads.ROLE_CORPORA, "up-ewt", {"train": remote})
    return file


def test_up_ewt_is_downloaded_once(cli, server, published, tmp_path):
    for name in "ab":
        assert "1 predicates" in cli("prepare", "up-ewt", "--out", tmp_path / name).out
    assert server.requests == ["/up.conllu"]


def test_a_download_with_other_content_is_not_kept(cli, published, tmp_path):
    published.write_text("<html>")
    assert "checksum" in cli("prepare", "up-ewt", "--out", tmp_path / "a", status=2).err
    assert not (downloads.cache_folder() / "up.conllu").exists()
