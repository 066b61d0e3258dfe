"""Time and peak memory of each step, at one size of data and at ten times that.

    python -m benchmarks.scale PAIRS BOOKS MODEL [--steps prepare,batching,mine,predict]

PAIRS is a file of labelled pairs, and BOOKS a folder of prose. Each copy of them spells its rarer
words in its own way, so that no cache hides the work. Each step is a process of its own.
"""

import argparse
import json
import os
import re
import string
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

_WORD, _GAP, _COMMON, _SIZES = re.compile(r"[A-Za-z]{4,}"), "\ue000", 200, (1, 10)
_BATCHING = """
import sys
from pathlib import Path
from benchmarks.timing import Trainee
from rlnli.corpus.storage import open_corpus
from rlnli.models.config import build_config
from rlnli.tasks.pairs import NLI
train = open_corpus(Path(sys.argv[1]))["train"]
splits = NLI.training.splits(train, train.take(100))
task = Trainee("esim", build_config("esim", None), splits).task
for rows in task.batches(0):
    task._train.batch(rows)
"""


def with_gaps(texts: list[str]) -> Iterator[str]:
    """Mark where a copy puts its own letter. Common words stay, and so the markers do."""
    counts = Counter(word.lower() for text in texts for word in _WORD.findall(text))
    kept = {word for word, _ in counts.most_common(_COMMON)} | {"although", "because", "still"}

    def marked(word: re.Match[str]) -> str:
        return word[0] if word[0].lower() in kept else f"{word[0][0]}{_GAP}{word[0][1:]}"

    return (_WORD.sub(marked, text) for text in texts)


def write_copies(folder: Path, pairs: Path, books: Path) -> None:
    # Only here: the peak memory of a step would include that of the process that started it.
    from pipelines.readers.prose import find_prose, read_documents
    from pipelines.readers.tables.pairs import read_pairs
    from rlnli.data.rows.labels import LabelRules
    from rlnli.data.rows.options import ReadOptions

    rows = list(read_pairs(pairs, ReadOptions(rules=LabelRules())))
    texts = with_gaps([text for row in rows for text in (row.text_a, row.text_b)])
    items = ({"premise": next(texts), "hypothesis": next(texts), "label": own.gold} for own in rows)
    lines = "".join(json.dumps(item, ensure_ascii=False) + "\n" for item in items)
    prose = list(with_gaps([own.text for own in read_documents(find_prose([str(books)]))]))
    for size in _SIZES:
        (folder / f"books{size}").mkdir()
        with (folder / f"pairs{size}.jsonl").open("w", encoding="utf-8") as file:
            for letter in string.ascii_lowercase[:size]:
                file.write(lines.replace(_GAP, letter))
                for number, text in enumerate(prose):
                    book = folder / f"books{size}" / f"{letter}{number}.txt"
                    book.write_text(text.replace(_GAP, letter), encoding="utf-8")


def run(command: list[object], log: Path) -> tuple[float, float]:
    """Return the seconds, and the gigabytes that the largest process held."""
    started = time.perf_counter()
    with log.open("w") as errors:
        process = subprocess.Popen(map(str, command), stdout=subprocess.DEVNULL, stderr=errors)
        _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        sys.exit(log.read_text())
    unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - started, usage.ru_maxrss * unit / 1e9


def commands(folder: Path, size: int, model: Path) -> dict[str, list[object]]:
    program, pairs = Path(sys.executable).with_name("rlnli"), folder / f"pairs{size}.jsonl"
    return {
        "prepare": [program, "prepare", "--train", pairs, "--out", folder / f"corpus{size}"],
        "batching": [sys.executable, "-c", _BATCHING, folder / f"corpus{size}"],
        "mine": [program, "mine", folder / f"books{size}", "--out", folder / f"markers{size}"],
        "predict": [program, "predict", model, pairs],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("pairs", "books", "model"):
        parser.add_argument(name, type=Path)
    parser.add_argument(
        "--steps", default="prepare,batching,mine,predict", help="batching needs prepare before it"
    )
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_copies, folder, arguments.pairs, arguments.books).result()
        for step in arguments.steps.split(","):
            (seconds, memory), (more_seconds, more_memory) = (
                run(commands(folder, size, arguments.model)[step], folder / "log")
                for size in _SIZES
            )
            print(
                f"{step}: {seconds:.1f} and {more_seconds:.1f} s ({more_seconds / seconds:.1f}x); "
                f"{memory:.2f} and {more_memory:.2f} GB ({more_memory / memory:.2f}x)",
                flush=True,
            )


if __name__ == "__main__":
    main()
