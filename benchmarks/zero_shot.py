"""Zero-shot on AG News, against the pipeline of ``transformers`` with the same template.

    python -m benchmarks.zero_shot test.csv

Both read the first --peer-rows in turns, in float32, and rlnli then goes on alone. Times are CPU
time, so run it on one thread.
"""

import argparse
import csv
import time
from pathlib import Path
from typing import Any

import numpy as np
from transformers import pipeline

import rlnli
from rlnli.support.files import read_lines
from rlnli.tasks.pairs.zero_shot import TEMPLATE

CATEGORIES = ["World", "Sports", "Business", "Sci/Tech"]  # As the corpus names them.
_ROWS_PER_TURN = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--model", default="default")
    parser.add_argument("--peer", default="facebook/bart-large-mnli")
    parser.add_argument("--template", default=TEMPLATE)
    parser.add_argument("--rows", type=int, default=500)
    parser.add_argument("--peer-rows", type=int, default=500)
    arguments = parser.parse_args()
    rows = list(csv.reader(read_lines(arguments.file)))[: arguments.rows]
    texts = [f"{title}. {text}" for _, title, text in rows]
    gold = np.array([CATEGORIES[int(row[0]) - 1] for row in rows])
    model = rlnli.zero_shot(arguments.model, CATEGORIES, template=arguments.template)
    peer = pipeline("zero-shot-classification", arguments.peer, dtype="float32", device="cpu")

    def ours(texts: list[str]) -> list[str | None]:
        return [answer.label for answer in model.predict(texts)]

    def theirs(texts: list[str]) -> list[str]:
        # A text's hypotheses are as long as each other, so this batch has next to no padding.
        options = {"hypothesis_template": arguments.template, "batch_size": len(CATEGORIES)}
        return [answer["labels"][0] for answer in peer(texts, CATEGORIES, **options)]

    seconds = dict.fromkeys([ours, theirs], 0.0)
    said: dict[Any, list[Any]] = {ours: [], theirs: []}
    for side in seconds:
        side(texts[-1:])  # The first call prepares a model.
    for first in range(0, min(arguments.peer_rows, len(texts)), _ROWS_PER_TURN):
        for side in seconds:
            start = time.process_time()
            said[side] += side(texts[first : first + _ROWS_PER_TURN])
            seconds[side] += time.process_time() - start
        we, they = (gold[: len(labels)] == labels for labels in said.values())
        print(
            f"{len(we)} rows: rlnli {we.mean():.3f} in {seconds[ours]:.1f} s, "
            f"peer {they.mean():.3f} in {seconds[theirs]:.1f} s. "
            f"Only rlnli is right on {(we & ~they).sum()}, only the peer on {(they & ~we).sum()}.",
            flush=True,
        )
    said[ours] += ours(texts[len(said[ours]) :])
    print(f"{len(texts)} rows: rlnli {(gold == said[ours]).mean():.3f}")


if __name__ == "__main__":
    main()
