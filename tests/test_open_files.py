"""No file is moved or deleted while it is mapped or open, which FUSE, NFS and Windows mind."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

import pytest

from rlnli.corpus.storage import open_corpus
from tests.helpers import TINY, toy_pairs, write_pairs

pytestmark = pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs Linux's /proc")
KEYS = [f"{key}={value}" for key, value in (TINY | {"epochs": 1}).items()]


def held(folder):
    """List the files below a folder that this process has mapped or open."""
    maps = Path("/proc/self/maps").read_text()
    paths = re.findall(f"{re.escape(str(folder))}/.*", maps)
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            paths.append(str(descriptor.readlink()))
    return {path for path in map(Path, paths) if path.is_relative_to(folder) and path.is_file()}


@pytest.fixture
def faults(tmp_path, monkeypatch):
    """Collect each file that is held as it, or a folder above it, is moved or deleted."""
    found = []

    def watch(module, name):
        original = getattr(module, name)

        def watched(*paths, **options):
            if "dir_fd" not in options:  # Else it is a step of an rmtree, which was checked whole.
                places = [Path(path).absolute() for path in paths]
                for file in held(tmp_path):
                    found.extend((name, file) for place in places if file.is_relative_to(place))
            return original(*paths, **options)

        monkeypatch.setattr(module, name, watched)

    for name in ("unlink", "remove", "rename", "replace"):
        watch(os, name)
    watch(shutil, "rmtree")
    monkeypatch.chdir(tmp_path)
    return found


@pytest.fixture
def corpus(cli, faults):
    write_pairs(Path("pairs.jsonl"), toy_pairs(30))
    cli("prepare", "--train", "pairs.jsonl", "--split", "80/20", "--out", "corpus")
    return Path("corpus")


def test_the_watch_sees_a_mapped_file(corpus, faults):
    opened = open_corpus(corpus)
    corpus.rename("moved")
    assert len(faults) == len(opened) == 2


def test_prepare_and_mine(cli, corpus, faults):
    Path("book.txt").write_text("We left the old house early because it was far too wet.\n")
    cli("mine", "book.txt", "--out", "mined")
    assert faults == [] and len(open_corpus(Path("mined"))["train"]) == 1


@pytest.mark.parametrize("out", [(), ("--out", "copy")])
def test_annotate_and_teach(cli, corpus, faults, stanza_folder, esim_run, out):
    cli("annotate", corpus, "--with", "pos", "--stanza", stanza_folder)
    cli("teach", corpus, "--teacher", esim_run, *out)
    assert faults == []
    assert {"pos_a", "model_votes"} <= set(open_corpus(Path(*out[1:] or [corpus]))["train"][0])


@pytest.mark.parametrize("model", ["esim", "transformer"])
def test_train_resume_and_calibrate(cli, corpus, faults, tiny_bert, model):
    keys = KEYS if model == "esim" else [f"model.backbone={tiny_bert}", "epochs=1"]
    cli("train", corpus, "--model", model, "--out", "run", *keys)
    cli("calibrate", "run", "pairs.jsonl", "--out", "calibrated")
    cli("train", corpus, "--model", model, "--out", "run", "--resume", "epochs=2")
    cli("calibrate", "run", corpus)
    assert faults == []


def test_a_failure_to_clean_up_loses_no_work(cli, corpus, esim_run, monkeypatch):
    def busy(path, **_):
        raise OSError(16, "Device or resource busy", path)

    with monkeypatch.context() as failing:
        failing.setattr(os, "rmdir", busy)
        cli("prepare", "--train", "pairs.jsonl", "--out", "new")
        cli("teach", "new", "--teacher", esim_run)
    assert "model_votes" in open_corpus(Path("new"))["train"][0]
