"""The commands that get stanza models."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from pipelines.commands.file_flags import reads_files
from pipelines.steps import Step

if TYPE_CHECKING:
    from rlnli.data.rows.options import ReadOptions

Paths = list[Path] | None


def _paths_option(help: str) -> Any:
    return Option(metavar="PATH", help=help)


@reads_files(
    *(kind + split for kind in ("", "trees_", "entities_") for split in ("train", "dev", "test"))
)
def train_stanza(
    options: "ReadOptions",
    train: Annotated[list[Path], _paths_option("CoNLL-U, for tags, lemmas and dependencies.")],
    dev: Annotated[list[Path], _paths_option("CoNLL-U, to choose the models by.")],
    out: Annotated[Path, Option(metavar="FOLDER", help="The models' folder.")],
    test: Annotated[Paths, _paths_option("CoNLL-U, to score them on.")] = None,
    trees_train: Annotated[Paths, _paths_option("Bracketed trees, for constituents.")] = None,
    trees_dev: Annotated[Paths, _paths_option("Bracketed trees, to choose by.")] = None,
    trees_test: Annotated[Paths, _paths_option("Bracketed trees, to score on.")] = None,
    entities_train: Annotated[Paths, _paths_option("Words and BIO tags, for entities.")] = None,
    entities_dev: Annotated[Paths, _paths_option("Words and BIO tags, to choose by.")] = None,
    entities_test: Annotated[Paths, _paths_option("Words and BIO tags, to score on.")] = None,
    vectors: Annotated[
        str | None, Option(metavar="FILE", help="Word vectors, or glove.840B to download them.")
    ] = None,
    size: Annotated[
        str, Option(metavar="NAME", help="small, or tiny for a trial that takes seconds.")
    ] = "small",
) -> Step:
    """Train small stanza models from treebanks.

    Each PATH is a file or a folder, and may be repeated. A rerun skips the finished models.
    """
    from pipelines.steps.train_stanza import Files, TrainStanza

    return TrainStanza(
        out=out,
        words=Files(train, dev, test or []),
        trees=Files(trees_train or [], trees_dev or [], trees_test or []),
        entities=Files(entities_train or [], entities_dev or [], entities_test or []),
        vectors=vectors,
        size=size,
        options=options,
    )
