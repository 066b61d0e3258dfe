"""The parser-free miner's precision, against the pairs that gold trees give.

    python -m benchmarks.miner_precision FILES... [--markers paper]

The miner gets each paragraph's raw text, and has to find the sentences itself. Its pair is

- strictly right if the tree miner gives a pair in that paragraph with the same marker and, on
  both sides, the same words in the same order;
- nearly right if, on both sides, the words in common are at least 80% of the longer version.

Words are runs of letters and digits. A gold pair vouches for one mined pair at most.
"""

import argparse
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from annotators.markers.lexicon import PRESETS, WIDE_MARKERS
from annotators.markers.pairs import MarkerPair
from annotators.markers.rules import MarkerMiner
from annotators.markers.trees import Paragraph, TreeMiner, sentence_text
from pipelines.readers.prose import find_prose, is_conllu, read_documents
from rlnli.errors import InputError
from rlnli.support.markdown import table

_NEARLY = 0.8
_Z_95 = 1.96


class Tally(NamedTuple):
    """Pairs by marker."""

    gold: Counter[str]
    mined: Counter[str]
    strict: Counter[str]
    near: Counter[str]


def _words(side: str) -> list[str]:
    return re.findall(r"[^\W_]+", side)


def same_side(one: str, other: str) -> bool:
    return _words(one) == _words(other)


def nearly_same_side(one: str, other: str) -> bool:
    ours, theirs = Counter(_words(one)), Counter(_words(other))
    return (ours & theirs).total() >= _NEARLY * max(ours.total(), theirs.total())


def confirmed(
    mined: Sequence[MarkerPair], gold: Sequence[MarkerPair], agree: Callable[[str, str], bool]
) -> Iterator[MarkerPair]:
    unused = list(gold)
    for pair in mined:
        for truth in unused:
            sides_agree = agree(pair.first, truth.first) and agree(pair.second, truth.second)
            if pair.marker == truth.marker and sides_agree:
                unused.remove(truth)
                yield pair
                break


def compare(paragraphs: Iterable[Paragraph], markers: Sequence[str] = WIDE_MARKERS) -> Tally:
    tally = Tally(Counter(), Counter(), Counter(), Counter())
    from_trees, from_text = TreeMiner(markers), MarkerMiner(markers)
    for paragraph in paragraphs:
        gold = list(from_trees.mine([paragraph]))
        mined = list(from_text.mine(" ".join(sentence_text(words or ()) for words in paragraph)))
        right = [confirmed(mined, gold, agree) for agree in (same_side, nearly_same_side)]
        for counts, pairs in zip(tally, [gold, mined, *right], strict=True):
            counts.update(pair.marker for pair in pairs)
    return tally


def wilson_interval(right: int, total: int) -> tuple[float, float]:
    spread = _Z_95 * math.sqrt(right * (total - right) / total + _Z_95**2 / 4)
    centre, scale = right + _Z_95**2 / 2, total + _Z_95**2
    return (centre - spread) / scale, (centre + spread) / scale


def _share(right: int, total: int) -> str:
    if not total:
        return "-"
    low, high = wilson_interval(right, total)
    return f"{right / total:.3f} ({low:.3f} to {high:.3f})"


def report(tally: Tally) -> str:
    found = (tally.gold | tally.mined).most_common()
    counts = {marker: [column[marker] for column in tally] for marker, _ in found}
    counts["all"] = [column.total() for column in tally]
    rows = [
        [
            *map(str, (name, gold, mined, strict)),
            *(_share(strict, mined), _share(near, mined), _share(strict, gold)),
        ]
        for name, (gold, mined, strict, near) in counts.items()
    ]
    titles = ["Marker", "Gold", "Mined", "Right", "Strict precision", "Tolerant", "Strict recall"]
    return table(titles, rows)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="+", help="CoNLL-U files, or folders of them.")
    parser.add_argument("--markers", choices=PRESETS, default="wide")
    asked = parser.parse_args(arguments)
    try:
        sources = find_prose(asked.files)
        if others := [source for source in sources if not is_conllu(source)]:
            raise InputError(f"{others[0]} is not a .conllu file.")
        documents = read_documents(sources)
        paragraphs = (part for document in documents for part in document.trees or ())
        print(report(compare(paragraphs, PRESETS[asked.markers])))
    except InputError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
