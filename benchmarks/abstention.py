"""How often the threshold of ``calibrate --accuracy`` falls short on new rows.

    python benchmarks/abstention.py PREDICTIONS LABELLED_FILE

The labelled rows stand for all data. Dev sets are drawn from them with replacement, so the true
accuracy above each threshold is known. Each draw is calibrated anew, temperature included.
"""

import argparse
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from pipelines.readers.scored import source_at
from pipelines.readers.tables.pairs import file_table
from rlnli.data.rows.labels import LabelRules
from rlnli.data.rows.options import ReadOptions
from rlnli.errors import InputError
from rlnli.metrics.calibrating import Goals, fit_calibration, under
from rlnli.metrics.evaluation import Answers, abstention
from rlnli.tasks.pairs.labelled import LabelledPairs


def measure(answers: Answers, accuracy: float, n_rows: int, draws: int) -> str:
    generator, short, answered = np.random.default_rng(0), 0, []
    for _ in range(draws):
        dev = answers.of_rows(generator.integers(len(answers.gold), size=n_rows))
        # A row that is drawn twice stands for two rows of the data.
        dev = replace(dev, digests=np.arange(n_rows)[:, None])
        try:
            calibration = fit_calibration(dev, Goals(accuracy=accuracy))
        except InputError:
            continue
        found = abstention(under(answers, calibration))
        short += (found["accuracy_answered"] or 0) < accuracy
        answered.append(found["answered"] or 0)
    coverage = f"{np.mean(answered):.1%}" if answered else "-"
    return (
        f"{accuracy:g}\t{n_rows}\t{1 - len(answered) / draws:.1%}\t{short / draws:.1%}\t{coverage}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("predictions", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--draws", type=int, default=1000)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    options = ReadOptions(rules=LabelRules())
    pairs = LabelledPairs(source_at(arguments.data, options, None))
    answers = pairs.answers_in(file_table(arguments.predictions, options))
    answers = answers.of_rows(answers.labelled)
    print(f"{len(answers.gold):,} rows, accuracy {answers.correct.mean():.3f}")
    print("asked\trows\trefused\tshort\tanswered")
    for accuracy in (0.95, 0.98):
        for n_rows in (100, 300, 1000, 3000):
            print(measure(answers, accuracy, n_rows, arguments.draws))


if __name__ == "__main__":
    main()
