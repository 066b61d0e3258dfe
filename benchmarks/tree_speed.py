"""Time the batched tree-LSTM against a node-by-node one, and tree-esim against ESIM.

    python -m benchmarks.tree_speed CORPUS --vectors FILE

The corpus should be annotated with trees. All use default sizes, float32 and one pass a batch, and
take turns on the same training rows. A tree-LSTM's time is that of a forward and a backward pass.
"""

import argparse
import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch

from benchmarks.esim_speed import pairs_per_second
from benchmarks.plain_tree_lstm import node_by_node
from pipelines.corpus import open_corpus
from rlnli.config import build_config
from rlnli.data.batches import EncodedPairs
from rlnli.layers.tree_lstm import Forest, TreeLstm
from rlnli.tasks.inference import batch_for
from rlnli.training.assembly import assemble, make_task
from rlnli.training.splits import Splits, make_splits
from rlnli.training.updater import Updater

Step = Callable[[np.ndarray], object]


def compare(steps: dict[str, Step], rounds: list[list[np.ndarray]]) -> None:
    """Print the median rates and the first's ratio to the second's. Round one warms up."""
    rates = [[pairs_per_second(step, batches) for step in steps.values()] for batches in rounds][1:]
    for name, own in zip(steps, zip(*rates, strict=True), strict=True):
        print(f"{name}: {statistics.median(own):,.1f} pairs a second")
    ratios = [first / second for first, second in rates]
    print(f"ratio: {statistics.median(ratios):.2f} (from {min(ratios):.2f} to {max(ratios):.2f})")


def training_step(name: str, splits: Splits, vectors: str | None) -> Step:
    config = build_config(name, None, {"vectors": vectors, "objective.consistency_weight": 0})
    blueprint, network = assemble(name, config, splits, None)
    task = make_task(splits, blueprint, config)
    updater = Updater(network, config.optimizer, torch.float32)
    return lambda rows: updater.update([(partial(task.loss, rows=rows), 1.0)], 1e-4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--vectors", help="a GloVe file")
    parser.add_argument("--rounds", type=int, default=5, help="timed rounds, after one warm-up")
    parser.add_argument("--batches", type=int, default=10, help="training batches per round")
    arguments = parser.parse_args()

    corpus = open_corpus(arguments.corpus)
    splits = make_splits(corpus["train"], corpus.get("dev"))
    config = build_config("tree-esim", None, {"vectors": arguments.vectors})
    blueprint, network = assemble("tree-esim", config, splits, None)
    network.to("cuda" if torch.cuda.is_available() else "cpu")
    layer, placeholder = network.encode, network.get_parameter("placeholder")
    assert isinstance(layer, TreeLstm)
    pairs = EncodedPairs(splits.train, blueprint.featurizer())

    def batched(rows: np.ndarray) -> None:
        texts = batch_for(network, pairs, rows)
        forest = Forest([text["tree"] for text in texts], [text["mask"] for text in texts])
        leaves = forest.leaves([network.embedder(text).tokens for text in texts])
        layer(leaves, placeholder, forest).sum().backward()

    def plain(rows: np.ndarray) -> None:
        sums = []
        for text in batch_for(network, pairs, rows):
            tokens, lengths = network.embedder(text).tokens, text["mask"].sum(dim=1).tolist()
            for words, tree, length in zip(tokens, text["tree"].tolist(), lengths, strict=True):
                inputs = [*words[:length], *[placeholder[0]] * (length - 1)]
                sums.append(node_by_node(layer, inputs, tree[: length - 1]).sum())
        torch.stack(sums).sum().backward()

    batches, size = make_task(splits, blueprint, config).batches(0), arguments.batches
    if len(batches) < (arguments.rounds + 1) * size:
        parser.error("the corpus is too small for that many rounds and batches")
    rounds = [batches[n * size : (n + 1) * size] for n in range(arguments.rounds + 1)]
    compare({"batched": batched, "node by node": plain}, [own[:1] for own in rounds])
    models = ("esim", "tree-esim")
    compare({name: training_step(name, splits, arguments.vectors) for name in models}, rounds)


if __name__ == "__main__":
    main()
