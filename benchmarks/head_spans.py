"""Score the spans grown from Universal Propositions' head words against PropBank's own.

python -m benchmarks.head_spans en_ewt-up-test.conllu propbank-ewt-test.gold_conll
"""

import argparse
from collections import Counter
from pathlib import Path

from pipelines.readers.treebanks.roles import read_roles
from rlnli.metrics.labels import arguments, set_scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("heads", type=Path)
    parser.add_argument("spans", type=Path)
    paths = parser.parse_args()
    heads, spans = (
        {
            tuple(sentence.tokens): sentence.frames
            for sentence in read_roles(path, "utf-8", Counter())
        }
        for path in (paths.heads, paths.spans)
    )
    # The two releases cut a few sentences into other words.
    shared = [tokens for tokens in spans if tokens in heads]
    gold, grown = (arguments([frames[tokens] for tokens in shared]) for frames in (spans, heads))
    print(f"{len(shared):,} of {len(spans):,} distinct sentences; {len(gold):,} gold spans")
    for name, score in set_scores(gold, grown).items():
        print(f"{name:<10}{score:.4f}")


if __name__ == "__main__":
    main()
