import pytest

from pipelines.readers.folders import find_files
from pipelines.readers.prose import find_prose
from pipelines.steps.prepare_roles import role_files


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
