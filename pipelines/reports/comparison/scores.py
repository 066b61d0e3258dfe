"""The scores of each run of a comparison: those stored of its dev, or new ones on other data."""

import logging
from collections.abc import Collection
from pathlib import Path

import numpy as np

from pipelines.readers.answers import LabelledData, warn_of_seen
from pipelines.readers.asked import scored_questions
from pipelines.readers.chunks import corpus_split, refuse_split
from pipelines.readers.tables.pairs import read_pairs
from pipelines.readers.tables.questions import read_questions
from pipelines.reports.comparison.groups import (
    Rows,
    Source,
    data_of,
    is_recalibrated,
    is_run,
    seed_of,
)
from pipelines.reports.comparison.summary import Scored
from rlnli.data.rows.options import ReadOptions
from rlnli.errors import InputError
from rlnli.loading import load
from rlnli.models import DCN
from rlnli.saved.run_folder import RunFolder
from rlnli.tasks.pairs.predictor import Predictor
from rlnli.tasks.spans.answering import mean_scores
from rlnli.tasks.spans.predictor import Answerer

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
            digests.add((RunFolder(run).record()["model"], data_of(run)))
            sizes.add(metrics["n"])
    # A digest of the data covers what its model reads, so only one model's can be compared.
    if len(dict(digests)) < len(digests) or len(sizes) > 1:
        logger.warning("Warning: the runs had different data, so their dev may differ too.")
    return scored


def _on(run: Source, data: LabelledData) -> Scored:
    logger.info("Scoring %s", run)
    if isinstance(run, Path) and run.is_file():
        answers, has_probabilities = data.answers_in(run)
        if not has_probabilities:
            raise InputError(f"{run} holds labels alone, and compare needs probabilities.")
    elif isinstance(model := load(run), Predictor):
        answers = data.answers_of(model)
        warn_of_seen(run, answers.digests)
    elif isinstance(model, Answerer):
        rows, _ = scored_questions(model, data.path, data.split, data.options)
        by_item = {name: np.array([row[name] for row in rows]) for name in ("exact_match", "f1")}
        return Scored(run, seed_of(run), mean_scores(rows), by_item)
    else:
        raise InputError(f"{run} labels roles, and --on takes pairs or questions.")
    return Scored(run, seed_of(run), answers.report.metrics, answers.by_item())


def on_data(
    rows: Rows, path: Path, split: str | None, options: ReadOptions
) -> dict[str, list[Scored]]:
    data = LabelledData(path, split, options)
    return {name: [_on(run, data) for run in runs] for name, runs in rows.items()}


def check_data(
    path: Path, split: str | None, options: ReadOptions, models: Collection[str]
) -> None:
    """A fault here should not show only after hours of training the ``models``."""
    if path.is_dir():
        corpus_split(path, split, options)
        return
    refuse_split(path, split)
    if DCN in models:
        list(read_questions(path, options, labelled=True))
    elif models and not sum(bool(pair.gold or pair.votes) for pair in read_pairs(path, options)):
        raise InputError(f"{path} has no labels. See --label and --votes.")
