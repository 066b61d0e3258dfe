"""``rlnli prepare``: files, a publisher's archive or a hub data set, into a corpus."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from pipelines.flags.reading import ReadsLabels
from pipelines.flags.shared import CorpusOut, SplitSeed, files_option, names
from rlnli.errors import InputError
from rlnli.tasks import TASKS

if TYPE_CHECKING:
    from rlnli.data.rows.tables import Table

_SPLITS = ("train", "dev", "test")
_TASK_HELP = " ".join(f"{name}: {task.summary}." for name, task in TASKS.items())
_TASK_HELP += "  [default: nli for pairs, classification for single texts]"


@dataclass(kw_only=True)
class Prepare(ReadsLabels):
    """Turn CSV, TSV, Excel, JSON, Parquet or CoNLL files, or a named corpus, into a corpus."""

    files = (*_SPLITS, "unlabelled", "exclude")

    out: CorpusOut
    name: Annotated[
        str | None, Argument(metavar="[NAME]", help="snli, mnli, up-ewt or hf:OWNER/NAME[:CONFIG].")
    ] = None
    train: Annotated[
        Sequence[Path], files_option("Training rows; beside hf:, a split's name.")
    ] = ()
    dev: Annotated[Sequence[Path], files_option("Rows to choose the weights on.")] = ()
    test: Annotated[Sequence[Path], files_option("Rows for the final score.")] = ()
    task: Annotated[str | None, Option(metavar="NAME", help=_TASK_HELP)] = None
    split: Annotated[
        str | None, Option(metavar="80/10/10", help="Divide --train into train, dev and test.")
    ] = None
    seed: SplitSeed = 0
    exclude: Annotated[
        Sequence[Path], files_option("Drop the pairs or texts that this file holds.")
    ] = ()
    labels: Annotated[
        str, Option(metavar="A,B,...", help="The label set and its order, instead of inferring it.")
    ] = ""
    unlabelled: Annotated[
        Sequence[Path], files_option("More rows for train, which 'rlnli teach' will label.")
    ] = ()
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace the corpus at --out, and nothing else.")
    ] = False

    def _tables(self, flag: str) -> "list[Table] | None":
        from pipelines.readers.tables.pairs import file_table
        from pipelines.readers.tables.texts import table_or_lines

        paths = enumerate(getattr(self, flag))
        table = file_table if flag in _SPLITS and not self.labels else table_or_lines
        return [table(path, self.options.of(flag, index)) for index, path in paths] or None

    def _keywords(self) -> dict[str, Any]:
        from pipelines.sources.inputs import task_of_name

        return self.reading | {
            "task": task_of_name(self.name, self.task) if self.name else self.task,
            "split": self.split,
            "seed": self.seed,
            "labels": names(self.labels) or None,
            "exclude": self._tables("exclude"),
            "unlabelled": self._tables("unlabelled"),
        }

    def check(self) -> None:
        from pipelines.readers.hub import is_hub_name
        from rlnli.api.preparing import checked_request
        from rlnli.support.files import require_file

        given = {split: tables for split in _SPLITS if (tables := self._tables(split))}
        if self.name and given and not is_hub_name(self.name):  # Then the flags name its splits.
            raise InputError(f"'{self.name}' has no flag. Give each file its own, such as --train.")
        if not self.name and not given:
            raise InputError("Give files with --train, --dev and --test, or else a corpus's name.")
        # A named corpus is not downloaded yet, so an empty table stands for it.
        checked_request({"train": []} if self.name else given, **self._keywords())
        for flag in ("exclude", "unlabelled") if self.name else self.files:
            for path in getattr(self, flag):
                if not path.is_dir():  # CoNLL files may come as a folder.
                    require_file(path)

    def run(self) -> list[str]:
        from pipelines.sources.inputs import named_tables
        from rlnli.api.preparing import prepare
        from rlnli.corpus.building import require_room
        from rlnli.corpus.storage import close_corpus

        require_room(self.out, overwrite=self.overwrite)  # Before any download.
        tables: Any = {split: self._tables(split) for split in _SPLITS}
        if self.name:
            tables = named_tables(self.name, {split: getattr(self, split) for split in _SPLITS})
        lines: list[str] = []
        keywords: dict[str, Any] = {"out": self.out, "overwrite": self.overwrite}
        close_corpus(prepare(tables, report=lines.append, **keywords, **self._keywords()))
        return lines
