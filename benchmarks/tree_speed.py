"""Time the batched tree-LSTM against a node-by-node one, and tree-esim against ESIM.

    python -m benchmarks.tree_speed CORPUS --vectors FILE

The corpus should be annotated with trees. All use default sizes, float32 and one pass a batch, and
take turns on the same training rows. A tree-LSTM's time is that of a forward and a backward pass.
"""

import argparse
from pathlib import Path

import numpy as np
import torch

from benchmarks.plain_tree_lstm import node_by_node
from benchmarks.timing import ROUNDS, Trainee, in_turns, print_against_last, through
from rlnli.corpus.storage import open_corpus
from rlnli.features.batches import EncodedPairs
from rlnli.layers.tree_lstm import Forest, TreeLstm
from rlnli.models.config import build_config
from rlnli.tasks.inference import batch_for
from rlnli.tasks.pairs import NLI


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--vectors", help="a GloVe file")
    parser.add_argument(
        "--rounds", type=int, default=ROUNDS, help="timed rounds, after one warm-up"
    )
    parser.add_argument("--batches", type=int, default=10, help="training batches per round")
    arguments = parser.parse_args()

    corpus = open_corpus(arguments.corpus)
    splits = NLI.training.splits(corpus["train"], corpus.get("dev"))
    settings = {"vectors": arguments.vectors, "objective.consistency_weight": 0}
    trainees = {
        name: Trainee(name, build_config(name, None, settings), splits)
        for name in ("esim", "tree-esim")
    }
    steps = {name: own.step(torch.float32) for name, own in trainees.items()}
    blueprint, network = trainees["tree-esim"].blueprint, trainees["tree-esim"].network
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

    batches = trainees["tree-esim"].task.batches(0)
    for contenders, size in (
        ({"batched": batched, "node by node": plain}, 1),
        (steps, arguments.batches),
    ):
        turns = {name: through(step, batches, size) for name, step in contenders.items()}
        print_against_last(in_turns(turns, arguments.rounds))


if __name__ == "__main__":
    main()
