"""What a command names, as the core takes it: files become tables."""

from pathlib import Path

from pipelines.readers.tables.pairs import file_table
from pipelines.readers.tables.texts import table_or_lines
from rlnli.data.rows.options import ReadOptions
from rlnli.data.rows.tables import Table
from rlnli.tasks.source import Source, source_of


def source_at(
    path: Path, options: ReadOptions, split: str | None, usual_split: str = "test"
) -> Source:
    data = path if path.is_dir() else table_or_lines(path, options)
    return source_of(data, options, split, usual_split=usual_split)


def model_or_predictions(given: str | Path, options: ReadOptions) -> str | Table:
    path = Path(given)
    return file_table(path, options.of("model")) if path.is_file() else str(given)
