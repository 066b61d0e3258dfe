"""The scores of each run of a comparison: those stored of its dev, or new ones on other data."""

import logging
from collections.abc import Collection
from pathlib import Path

from pipelines.readers.scored import model_or_predictions, source_at
from pipelines.readers.tables.pairs import file_table, read_pairs
from pipelines.reports.comparison.groups import (
    Rows,
    Source,
    data_of,
    is_recalibrated,
    is_run,
    seed_of,
)
from pipelines.reports.comparison.summary import Scored
from rlnli.api.evaluating import scores_of
from rlnli.corpus.storage import corpus_record
from rlnli.data.rows.options import ReadOptions
from rlnli.data.rows.questions import questions_in
from rlnli.errors import InputError
from rlnli.saved.run_folder import RunFolder
from rlnli.tasks.pairs.matching import label_task

logger = logging.getLogger(__name__)


def on_dev(rows: Rows) -> dict[str, list[Scored]]:
    scored: dict[str, list[Scored]] = {name: [] for name in rows}
    digests, sizes = set(), set()
    for name, runs in rows.items():
        for run in runs:
            if not is_run(run) or is_recalibrated(run):
                raise InputError(
                    f"{run} holds no dev scores of its model as it is now. Pass --on DATA."
                )
            metrics = RunFolder(run).read_metrics()["dev"]
            scored[name].append(Scored(run, seed_of(run), metrics, {}))
            digests.add((RunFolder(run).record().model, data_of(run)))
            sizes.add(metrics["n"])
    # A digest of the data covers what its model reads, so only one model's can be compared.
    if len(dict(digests)) < len(digests) or len(sizes) > 1:
        logger.warning("Warning: the runs had different data, so their dev may differ too.")
    return scored


def on_data(
    rows: Rows, path: Path, split: str | None, options: ReadOptions
) -> dict[str, list[Scored]]:
    data = source_at(path, options, split)

    def scored(run: Source) -> Scored:
        logger.info("Scoring %s", run)
        scores = scores_of(model_or_predictions(run, options), data)
        if not scores.by_item:
            raise InputError(
                f"{run} holds labels alone, or labels roles. compare --on needs probabilities for "
                "pairs, or answers to questions."
            )
        return Scored(run, seed_of(run), dict(scores.metrics), dict(scores.by_item))

    return {name: list(map(scored, runs)) for name, runs in rows.items()}


def check_data(
    path: Path, split: str | None, options: ReadOptions, corpora: Collection[Path]
) -> None:
    """A fault here should not show only after hours of training on the ``corpora``."""
    if (source := source_at(path, options, split)).corpus is not None or not corpora:
        return
    if not all(corpus_record(corpus).labels for corpus in corpora):
        list(questions_in(file_table(path, options), options, labelled=True))
        return
    source = source.read_by(label_task(corpus_record(next(iter(corpora))).task))
    if not sum(bool(pair.gold or pair.votes) for pair in read_pairs(path, source.options)):
        raise InputError(f"{path} has no labels. See --label and --votes.")
