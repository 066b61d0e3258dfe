"""The tables of a corpus that has a name: a publisher's files, or a hub data set."""

import zipfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from datasets import Dataset

from pipelines.readers.hub import hub_splits, is_hub_name
from pipelines.readers.tables.pairs import file_table
from pipelines.sources.downloads import CORPORA, ROLE_CORPORA, fetch
from rlnli.api.preparing import DEFAULT_TASK
from rlnli.data.records import PAIRS
from rlnli.data.rows.options import ReadOptions
from rlnli.data.rows.row import typed_rows
from rlnli.data.rows.tables import Table
from rlnli.errors import InputError
from rlnli.tasks import task_named
from rlnli.tasks.roles import ROLES


def task_of_name(name: str, task: str | None) -> str | None:
    """Return the task of a named corpus. ``task`` is the one asked for, if any."""
    if name in ROLE_CORPORA and task not in (None, DEFAULT_TASK, ROLES.name):
        raise InputError(f"{name} holds sentences with roles, so --task {task} does not apply.")
    if name not in (*CORPORA, *ROLE_CORPORA) and not is_hub_name(name):
        raise InputError(
            f"Unknown corpus '{name}'. Name {', '.join([*CORPORA, *ROLE_CORPORA])} or "
            "hf:OWNER/NAME, or give a file with --train."
        )
    if name in CORPORA and task and task_named(task).corpus.schema != PAIRS:
        raise InputError(
            f"{name} holds labelled pairs, so --task {task} does not apply. For roles, name "
            f"{', '.join(ROLE_CORPORA)}."
        )
    return ROLES.name if name in ROLE_CORPORA else task


def _hub_table(name: str, rows: Dataset) -> Table:
    return Table(name, lambda form, check: typed_rows(name, rows, rows.features))


def named_tables(name: str, chosen: Mapping[str, Sequence[Path]]) -> dict[str, list[Table]]:
    """Download a corpus. ``chosen`` names a hub data set's splits, by ours."""
    plain = ReadOptions()
    if name in ROLE_CORPORA:
        return {
            split: [file_table(fetch(file), plain)] for split, file in ROLE_CORPORA[name].items()
        }
    if name in CORPORA:
        archive, members = fetch(CORPORA[name]), CORPORA[name].members.items()
        return {split: [file_table(zipfile.Path(archive, file), plain)] for split, file in members}
    tables = defaultdict(list)
    for split, title, rows in hub_splits(name, chosen):
        tables[split].append(_hub_table(title, rows))
    return tables
