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
