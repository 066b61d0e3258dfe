"""The tree variant of ESIM: Chen et al., "Enhanced LSTM for Natural Language Inference", 2017."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from rlnli.layers.attention import EnhancedProjection, align
from rlnli.layers.dropout import Dropout
from rlnli.layers.embedder import Embedded, Embedder
from rlnli.layers.masking import masked_max, masked_mean
from rlnli.layers.probe import Probe
from rlnli.layers.tree_lstm import Forest, TreeLstm
from rlnli.models.base import REGULARISED, PairModel
from rlnli.models.esim import Esim
from rlnli.settings import PairSettings


def _pool(states: Tensor, mask: Tensor) -> Tensor:
    """Return ``[mean; max; root]`` of ``(batch, n_nodes, d)`` states that are zero at padding."""
    roots = (mask.sum(dim=1) - 1).clamp(min=0).view(-1, 1, 1)
    root = states.take_along_dim(roots, dim=1).squeeze(1)
    return torch.cat([masked_mean(states, mask), masked_max(states, mask), root], dim=-1)


class TreeEsim(PairModel):
    """ESIM with tree-LSTMs over constituency trees in place of its BiLSTMs."""

    Settings = PairSettings
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "default": REGULARISED | {"embedder.match": True, "model.dropout": 0.2},
        "paper": Esim.presets["paper"],
    }
    reads_trees = True
    head = ("summarise", "classify")

    def __init__(self, settings: PairSettings, embedder: Embedder, n_labels: int) -> None:
        super().__init__(settings, embedder, n_labels)
        hidden = settings.hidden
        self.dropout = Dropout(settings.dropout)
        self.placeholder = nn.Parameter(0.1 * torch.randn(1, embedder.width))  # An inner "word".
        self.encode = TreeLstm(input_width=embedder.width, hidden=hidden)
        self.probe = Probe("Alignment of words and phrases")
        self.project = EnhancedProjection(state_width=hidden, output_width=hidden)
        self.compose = TreeLstm(input_width=hidden, hidden=hidden)
        self.state_width = hidden
        self.summarise = nn.Linear(6 * hidden, hidden)
        self.classify = nn.Linear(hidden, n_labels)

    def count_parameters(self) -> int:
        return super().count_parameters() - self.placeholder.numel()

    def _nodes(self, a: Embedded, b: Embedded) -> tuple[list[Tensor], list[Tensor]]:
        """Return each text's composed nodes, tokens first, and their masks."""
        assert a.tree is not None and b.tree is not None
        forest = Forest([a.tree, b.tree], [a.mask, b.mask])
        mask_a, mask_b = forest.masks
        # Every batch has its own count of nodes, and bfloat16 would compile kernels for each.
        with torch.autocast(a.tokens.device.type, enabled=False):
            words = self.dropout(forest.leaves([a.tokens, b.tokens]))
            states = self.encode(words, self.placeholder, forest)  # (all_nodes, d)
            nodes_a, nodes_b = forest.padded(states)  # (batch, 2m - 1, d), (batch, 2n - 1, d)
            scores = nodes_a @ nodes_b.mT
            self.probe(scores.mT)
            aligned = align(scores, nodes_a, nodes_b, mask_a=mask_a, mask_b=mask_b)
            local = self.dropout(self.project(states, forest.flat(aligned)))
            composed = self.compose(*local.tensor_split([forest.n_leaves]), forest)
        return forest.padded(composed), forest.masks

    def states(self, a: Embedded, b: Embedded) -> tuple[Tensor, Tensor]:
        (nodes_a, nodes_b), _ = self._nodes(a, b)
        return nodes_a[:, : a.mask.shape[1]], nodes_b[:, : b.mask.shape[1]]

    def score(self, a: Embedded, b: Embedded) -> Tensor:
        pooled = torch.cat(list(map(_pool, *self._nodes(a, b))), dim=-1)
        return self.classify(self.dropout(self.summarise(self.dropout(pooled)).tanh()))
