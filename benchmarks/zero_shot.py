"""Zero-shot on AG News, against the pipeline of ``transformers`` with the same template.

    python -m benchmarks.zero_shot test.csv

Both are timed in float32 and in turns on the first rows. Times are CPU time, so run it on one
thread. The peer's accuracy takes long in float32, so --peer-dtype may choose another for that.
"""

import argparse
import csv
import time
from pathlib import Path

import numpy as np
import torch
from transformers import pipeline

import rlnli
from rlnli.support.files import read_lines
from rlnli.tasks.pairs.zero_shot import TEMPLATE

CATEGORIES = ["World", "Sports", "Business", "Sci/Tech"]  # As the corpus names them.
_ROWS_PER_TURN = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--model", default="default")
    parser.add_argument("--peer", default="facebook/bart-large-mnli")
    parser.add_argument("--peer-dtype", default="float32")
    parser.add_argument("--template", default=TEMPLATE)
    parser.add_argument("--rows", type=int, default=500)
    parser.add_argument("--timed", type=int, default=20)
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
    for side in seconds:
        side(texts[-2:])  # The first call prepares a model.
    for first in range(0, arguments.timed, _ROWS_PER_TURN):
        for side in seconds:
            start = time.process_time()
            side(texts[first : first + _ROWS_PER_TURN])
            seconds[side] += time.process_time() - start
    ratio = seconds[theirs] / seconds[ours]
    print(
        f"rlnli {seconds[ours]:.1f} s, peer {seconds[theirs]:.1f} s: {ratio:.1f} times", flush=True
    )
    ours_right = gold == ours(texts)
    print(f"rlnli: accuracy {ours_right.mean():.3f}", flush=True)
    peer.model.to(getattr(torch, arguments.peer_dtype))
    theirs_right = gold == theirs(texts)
    print(f"peer: accuracy {theirs_right.mean():.3f}")
    alone = (ours_right & ~theirs_right).sum(), (theirs_right & ~ours_right).sum()
    print("Right on {} rows that the peer misses, and wrong on {} that it gets.".format(*alone))


if __name__ == "__main__":
    main()
