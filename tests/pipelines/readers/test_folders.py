import pytest

from pipelines.readers.folders import find_files
from pipelines.readers.prose import find_prose
from pipelines.readers.treebanks.sentences import role_files


@pytest.mark.parametrize(
    "find",
    [
        lambda folder: find_files([folder], [".conllu"]),
        lambda folder: find_prose([str(folder)]),
        role_files,
    ],
)
def test_hidden_copies_are_not_read(tmp_path, find):
    folder = tmp_path / ".data"  # The folder that is named may be hidden itself.
    (folder / ".ipynb_checkpoints").mkdir(parents=True)
    for name in ("a.conllu", "._a.conllu", ".ipynb_checkpoints/a-checkpoint.conllu"):
        (folder / name).touch()
    assert find(folder) == [folder / "a.conllu"]


def test_a_stray_treebank_does_not_displace_the_prose(tmp_path, caplog):
    (tmp_path / "a.txt").touch()
    (tmp_path / "b.conllu").touch()
    assert find_prose([str(tmp_path)]) == [tmp_path / "a.txt"]
    assert "to mine its .conllu files" in caplog.text


@pytest.mark.parametrize("find", [lambda folder: find_files([folder], [".conllu"]), role_files])
def test_linked_folders_are_read_once_and_the_rest_is_counted(tmp_path, caplog, find):
    folder, outside = tmp_path / "data", tmp_path / "outside"
    for path in (folder / "real" / "a.conllu", outside / "b.conllu", tmp_path / "beside.conllu"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    links = {"again": "real", "linked": outside, "loop": ".", "up": "..", "gone": "no", "me": "me"}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    for name in (".hidden.conllu", "notes.pdf"):
        (folder / name).touch()
    assert find(folder) == [folder / "linked" / "b.conllu", folder / "real" / "a.conllu"]
    for counted in ("3 links to a folder", "2 broken links", "1 hidden", "1 files that are not"):
        assert f"not reading {counted}" in caplog.text
