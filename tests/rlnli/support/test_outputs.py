"""Two writers, planted links, and what a kill leaves."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from rlnli.errors import InputError
from rlnli.saved.checksums import record_checksums, verify_checksums
from rlnli.saved.model_folder import copy_model
from rlnli.support.outputs import (
    new_file,
    new_folder,
    replacing,
    replacing_folder,
    write_text,
)
from rlnli.support.scratch import recover_folder, standing_folder


def tree(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def test_two_writers_of_a_file_each_publish_their_own_text(tmp_path):
    file = tmp_path / "scores.json"
    with replacing(file) as first:
        first.write_text("first")
        write_text(file, "second")
        assert file.read_text() == "second"
    assert tree(tmp_path) == {"scores.json": "first"}


def test_many_writers_never_clear_each_others_scratch(tmp_path):
    texts = [str(number) * 1000 for number in range(200)]

    def write_and_read(text):
        write_text(tmp_path / "file", text)
        return (tmp_path / "file").read_text()

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(write_and_read, texts)) <= set(texts)


def test_a_new_file_or_folder_never_replaces_one_that_came_meanwhile(tmp_path):
    with pytest.raises(InputError, match="already exists"), new_file(tmp_path / "a") as partial:
        partial.write_text("ours")
        fill(tmp_path, {"a": "theirs"})
    with pytest.raises(InputError, match="already exists"), new_folder(tmp_path / "b") as partial:
        fill(partial, {"file": "ours"})
        fill(tmp_path, {"b/other": "theirs"})
    assert tree(tmp_path) == {"a": "theirs", "b/other": "theirs"}


def test_two_writers_cannot_both_fill_the_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with new_folder(Path()) as first:
        fill(first, {"a": "first"})
        with pytest.raises(InputError, match="Another process"), new_folder(Path()) as second:
            fill(second, {"b": "second"})
    assert tree(tmp_path) == {"a": "first"}


def test_no_link_is_written_through(tmp_path):
    outside = fill(tmp_path / "outside", {"lock": "mine", "file": "mine"})
    (folder := tmp_path / "folder").mkdir()
    for name in ("card", ".card.partial"):
        (folder / name).symlink_to(outside / "file")
    for name in ("model", ".model.replaced", ".model.abcd1234.partial", ".card.abcd1234.partial"):
        (folder / name).symlink_to(outside)
    (folder / ".card.12345678.partial").mkdir()
    (folder / ".card.12345678.partial/lock").symlink_to(outside / "lock")
    write_text(folder / "card", "new")
    with replacing_folder(folder / "model") as partial:
        fill(partial, {"file": "new"})
    assert tree(outside) == {"lock": "mine", "file": "mine"}
    assert (folder / "card").read_text() == (folder / "model/file").read_text() == "new"


@pytest.mark.parametrize("umask", [0o022, 0o002, 0o077])
def test_outputs_have_the_permissions_of_the_umask(tmp_path, umask):
    before = os.umask(umask)
    try:
        with new_folder(tmp_path / "folder") as folder, new_file(folder / "a") as partial:
            partial.touch()
            write_text(folder / "b", "")
    finally:
        os.umask(before)
    modes = [(tmp_path / "folder" / name).stat().st_mode & 0o777 for name in ("", "a", "b")]
    assert modes == [0o777 & ~umask, 0o666 & ~umask, 0o666 & ~umask]


@pytest.mark.parametrize(
    "left",
    [
        {".model.replaced/file": "old"},
        {".model.abcd1234.partial/old/file": "old", ".model.abcd1234.partial/new/file": "new"},
    ],
)
def test_a_folder_that_a_crash_set_aside_is_read_where_it_lies(tmp_path, left):
    fill(tmp_path, left)
    assert tree(standing_folder(tmp_path / "model")) == {"file": "old"}
    assert tree(tmp_path) == left
    with pytest.raises(InputError, match="already exists"), new_folder(tmp_path / "model"):
        pass
    recover_folder(tmp_path / "model")
    assert tree(tmp_path / "model") == {"file": "old"}


def test_a_folder_that_was_replaced_and_then_removed_does_not_come_back(tmp_path, monkeypatch):
    model = fill(tmp_path / "model", {"file": "old"})
    with monkeypatch.context() as failing:
        failing.setattr(os, "unlink", lambda *_, **__: os.stat("no such file"))  # noqa: PTH116
        with replacing_folder(model) as partial:
            fill(partial, {"file": "new"})
    assert tree(model) == {"file": "new"} and "old" in tree(tmp_path).values()
    shutil.rmtree(model)
    assert standing_folder(model) == model
    with new_folder(model) as partial:
        fill(partial, {"file": "third"})
    assert tree(tmp_path) == {"model/file": "third"}


def test_a_copy_follows_links_only_inside_its_folder(tmp_path):
    source = fill(tmp_path / "source", {"model.json": "1", "inner/b": "2"})
    (source / "inner/same").symlink_to("../model.json")
    copy_model(source, tmp_path / "copy")
    assert tree(tmp_path / "copy") == {"model.json": "1", "inner/b": "2", "inner/same": "1"}
    outside = fill(tmp_path / "outside", {"key": "secret"})
    for target in (outside / "key", outside):
        (source / "inner/link").symlink_to(target)
        with pytest.raises(InputError, match="link is a link that leads out"):
            copy_model(source, tmp_path / "refused")
        assert "secret" not in tree(tmp_path / "refused").values()
        (source / "inner/link").unlink()


def test_checksums_name_the_file_and_ignore_cards_and_additions(tmp_path):
    fill(tmp_path, {"a": "1", "inner/b": "2", "README.md": ""})
    record_checksums(tmp_path, [tmp_path / "a", tmp_path / "inner/b"])
    verify_checksums(fill(tmp_path, {"README.md": "edited", "notes": ""}), required=True)
    with pytest.raises(InputError, match="b is damaged"):
        verify_checksums(fill(tmp_path, {"inner/b": "3"}), required=False)
    (tmp_path / "a").unlink()
    with pytest.raises(InputError, match="a is missing"):
        verify_checksums(tmp_path, required=False)
    (tmp_path / "checksums.json").unlink()
    verify_checksums(tmp_path, required=False)
    with pytest.raises(InputError, match=r"checksums\.json is missing"):
        verify_checksums(tmp_path, required=True)
