"""Time prediction from raw text: each model against the last one named.

    python -m benchmarks.serving CORPUS MODEL ...

A model is a run or an export; usual:RUN, the usual ESIM with the weights of a run of the paper's
preset; or sentence-transformers:NAME, a cross-encoder in that library, which must be installed.
A NAME such as FOLDER/onnx/model.onnx takes that library's ONNX back end. They take turns, and each
round has new test pairs.
"""

import argparse
import logging
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

import rlnli
from benchmarks.timing import ROUNDS, in_turns, latencies, machine, print_against_last, through
from benchmarks.usual_esim import UsualEsim
from rlnli.corpus.storage import open_corpus
from rlnli.data.records import pair_table
from rlnli.data.tokenizer import tokenize
from rlnli.saved.models import load_model

Pair = tuple[str, str]
_LENGTHS, _TIMED_ALONE = (25, 256), 200


def open_model(name: str) -> Callable[[list[Pair]], Any]:
    kind, _, rest = name.partition(":")
    if kind == "sentence-transformers":
        from sentence_transformers import CrossEncoder

        if rest.endswith(".onnx"):
            folder, _, file = rest.rpartition("/onnx/")
            graph = {"file_name": f"onnx/{file}"}
            return CrossEncoder(folder, backend="onnx", model_kwargs=graph).predict
        return CrossEncoder(rest).predict
    if kind == "usual":
        blueprint, network = load_model(Path(rest))
        usual, featurizer = UsualEsim(network), blueprint.featurizer()
        return lambda pairs: usual.predict(featurizer.encode(pair_table(pairs)))
    return rlnli.load(name).predict


def afresh(predict: Callable[[list[Pair]], Any]) -> Callable[[list[Pair]], Any]:
    """Else a model would find the texts tokenised by the one before it."""

    def timed(pairs: list[Pair]) -> Any:
        tokenize.cache_clear()
        return predict(pairs)

    return timed


def pairs_of_length(tokens: list[str], length: int) -> list[Pair]:
    """Cut pairs of this many tokens in all, half in each text, out of running text."""
    runs = (tokens[n * length : (n + 1) * length] for n in range(_TIMED_ALONE))
    return [(" ".join(own[: length // 2]), " ".join(own[length // 2 :])) for own in runs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("models", nargs="+", metavar="MODEL")
    parser.add_argument("--rounds", type=int, default=ROUNDS, help="timed, after one warm-up")
    parser.add_argument("--pairs", type=int, default=1600, help="pairs in a round")
    parser.add_argument("--latency", action="store_true", help="time single pairs too")
    arguments = parser.parse_args()

    data, size = open_corpus(arguments.corpus)["test"][:], arguments.pairs
    pairs = list(zip(data["text_a"], data["text_b"], strict=True))
    chunks = [pairs[start : start + size] for start in range(0, len(pairs), size)]
    models = {name: afresh(open_model(name)) for name in arguments.models}
    print(machine())
    logging.disable(logging.WARNING)  # A long pair may be cut to the model's max_length.
    turns = {name: through(predict, chunks, 1) for name, predict in models.items()}
    print_against_last(in_turns(turns, arguments.rounds))
    tokens = np.resize(list(chain(*data["tokens_a"])), _TIMED_ALONE * max(_LENGTHS)).tolist()
    for length in _LENGTHS if arguments.latency else ():
        for name, predict in models.items():
            median, slow = latencies(predict, pairs_of_length(tokens, length))
            print(f"{name}, {length} tokens: median {median:.1f} ms, p95 {slow:.1f} ms")


if __name__ == "__main__":
    main()
