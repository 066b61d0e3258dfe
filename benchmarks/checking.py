"""What choosing the evidence first finds, and what it saves.

    python -m benchmarks.checking buried FILE --pairs PAIRS   one deciding sentence in long text
    python -m benchmarks.checking speed FILE                  against reading every sentence
    python -m benchmarks.checking evidence FILE               against WiCE's evidence_lines

FILE has the columns document and claim. Times are CPU time, so run it on one thread.
"""

import argparse
import json
import logging
import random
import time
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

import rlnli
from pipelines.readers.tables.pairs import read_pairs
from rlnli.data.records import pair_table
from rlnli.data.rows.labels import LabelRules
from rlnli.data.rows.options import ReadOptions
from rlnli.support.files import read_lines
from rlnli.tasks.claims.checker import PREMISE_BYTES, Checker
from rlnli.tasks.claims.evidence import Document
from rlnli.tasks.claims.sentences import sentences_of

Rows = list[dict[str, Any]]
_WORDS = (0, 600, 6000)


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentences_of(text)]


def buried_in(sentence: str, filler: list[str], words: int, share: float) -> str:
    count = int(np.searchsorted(np.cumsum([0, *(len(one.split()) for one in filler)]), words))
    at = round(share * count)
    return " ".join([*filler[:at], sentence, *filler[at:count]])


def buried(rows: Rows, arguments: argparse.Namespace) -> Iterator[str]:
    """Each premise on which all votes agree lies at a place of its own, from first to last."""
    checker, chance = Checker(rlnli.load(arguments.model)), random.Random(0)
    documents = list(dict.fromkeys(row["document"] for row in rows))
    pairs = list(read_pairs(arguments.pairs, ReadOptions(rules=LabelRules())))
    checker.predict([(pairs[0].text_a, pairs[0].text_b)])  # The first call prepares the model.
    for label, wanted in (("entailment", "supported"), ("contradiction", "unsupported")):
        agreed = (pair for pair in pairs if set(pair.votes or [pair.gold]) == {label})
        right, seconds = dict.fromkeys(_WORDS, 0), dict.fromkeys(_WORDS, 0.0)
        for number, pair in enumerate(islice(agreed, arguments.rows)):
            filler = sentences("\n".join(chance.sample(documents, min(40, len(documents)))))
            for words in _WORDS:
                text = buried_in(pair.text_a, filler, words, number / max(arguments.rows - 1, 1))
                (check,), took = timed(checker.predict, [(text, pair.text_b)])
                right[words] += check.label == wanted
                seconds[words] += took / arguments.rows
        for words in _WORDS:
            yield f"{label}, among {words} words: {right[words]} right, {seconds[words]:.3f} s each"


def speed(rows: Rows, arguments: argparse.Namespace) -> Iterator[str]:
    checker, seconds = Checker(rlnli.load(arguments.model)), np.zeros(2)

    def every_sentence(document: str, claim: str) -> Any:
        pairs = [(one, said) for one in sentences(document) for said in sentences(claim)]
        return checker.model.probabilities(pair_table(pairs))

    checker.predict([(rows[-1]["document"], rows[-1]["claim"])])
    for row in rows[: arguments.rows]:
        texts = row["document"], row["claim"]
        seconds += timed(checker.predict, [texts])[1], timed(every_sentence, *texts)[1]
    ours, theirs = seconds
    yield f"check {ours:.1f} s, every sentence {theirs:.1f} s, ratio {ours / theirs:.3f}"


def evidence(rows: Rows, arguments: argparse.Namespace) -> Iterator[str]:
    found = []
    for row in (row for row in rows if row["label"] == "supported"):
        text, document, lines = row["document"], Document(row["document"]), set[int]()
        for said in sentences(row["claim"]):
            chosen = document.with_context(document.choose(said, PREMISE_BYTES), PREMISE_BYTES)
            for one in (document.sentences[at] for at in chosen):
                lines.update(
                    range(text.count("\n", 0, one.start), text.count("\n", 0, one.end) + 1)
                )
        sets = [set(one) for one in row["evidence_lines"] if one]
        found.append((any(one & lines for one in sets), any(one <= lines for one in sets)))
    some, whole = np.mean(found, axis=0)
    yield f"{len(found)} supported claims: a line of evidence {some:.1%}, a whole set {whole:.1%}"


def main() -> None:
    measures = {measure.__name__: measure for measure in (buried, speed, evidence)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("file", type=Path)
    parser.add_argument("--pairs", type=Path)
    parser.add_argument("--model", default="default")
    parser.add_argument("--rows", type=int, default=20)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    rows = list(map(json.loads, read_lines(arguments.file)))
    for line in measures[arguments.measure](rows, arguments):
        print(line, flush=True)


if __name__ == "__main__":
    main()
