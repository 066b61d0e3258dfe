"""ESIM as it is usually written, from allennlp-light's parts: the baseline for speed."""

from collections.abc import Callable

import numpy as np
import torch
from allennlp_light.modules.matrix_attention import DotProductMatrixAttention
from allennlp_light.modules.seq2seq_encoders import LstmSeq2SeqEncoder
from allennlp_light.nn.util import masked_max, masked_mean, masked_softmax, weighted_sum
from torch import Tensor, nn

from rlnli.features.batches import PairBatch, Pairs
from rlnli.models.esim import Esim
from rlnli.settings import OptimizerSettings
from rlnli.tasks.inference import batch_for

BATCH_SIZE = 64


class UsualEsim(nn.Module):
    """Packed LSTMs and a dense word table, starting from the weights of one of our models."""

    def __init__(self, ours: Esim) -> None:
        super().__init__()
        table, hidden = ours.embedder.words.table, ours.settings.hidden
        self.words = nn.Embedding(*table.shape, padding_idx=0)
        self.encode = LstmSeq2SeqEncoder(table.shape[1], hidden, bidirectional=True)
        self.attend = DotProductMatrixAttention()
        self.project = nn.Linear(8 * hidden, hidden)
        self.compose = LstmSeq2SeqEncoder(hidden, hidden, bidirectional=True)
        self.summarise = nn.Linear(8 * hidden, hidden)
        self.classify = nn.Linear(hidden, ours.classify.out_features)
        self.dropout = nn.Dropout(ours.settings.dropout)
        self.load_state_dict({_usual_name(name): w for name, w in ours.state_dict().items()})

    def forward(self, batch: PairBatch) -> Tensor:
        """Return logits, ``(batch, n_labels)``."""
        mask_a, mask_b = batch.a["mask"], batch.b["mask"]
        a = self.encode(self.dropout(self.words(batch.a["words"])), mask_a)
        b = self.encode(self.dropout(self.words(batch.b["words"])), mask_b)
        scores = self.attend(a, b)
        # The default form of masked_softmax lets padding change the result.
        seen_by_a = weighted_sum(b, masked_softmax(scores, mask_b, memory_efficient=True))
        seen_by_b = weighted_sum(a, masked_softmax(scores.mT, mask_a, memory_efficient=True))
        pooled = []
        for states, seen, mask in ((a, seen_by_a, mask_a), (b, seen_by_b, mask_b)):
            local = self.project(torch.cat([states, seen, states - seen, states * seen], dim=-1))
            composed = self.compose(self.dropout(local.relu()), mask)
            pooled += [pool(composed, mask.unsqueeze(2), 1) for pool in (masked_mean, masked_max)]
        summary = self.summarise(self.dropout(torch.cat(pooled, dim=-1))).tanh()
        return self.classify(self.dropout(summary))

    def step(
        self, pairs: Pairs, gold: np.ndarray, settings: OptimizerSettings
    ) -> Callable[[np.ndarray], None]:
        optimizer = torch.optim.Adam(self.parameters(), float(settings.lr))

        def update(rows: np.ndarray) -> None:
            logits = self.train()(batch_for(self, pairs, rows))
            optimizer.zero_grad()
            targets = torch.as_tensor(gold[rows], device=logits.device)
            nn.functional.cross_entropy(logits, targets).backward()
            nn.utils.clip_grad_norm_(self.parameters(), settings.clip)
            optimizer.step()

        return update

    @torch.no_grad()
    def predict(self, pairs: Pairs) -> Tensor:
        """Return probabilities, from batches in the order of the rows."""
        batches = (batch_for(self, pairs, rows) for rows in in_batches(np.arange(len(pairs))))
        return torch.cat(list(map(self.eval(), batches))).softmax(dim=1).cpu()


def in_batches(rows: np.ndarray) -> list[np.ndarray]:
    return np.split(rows, range(BATCH_SIZE, len(rows), BATCH_SIZE))


def _usual_name(name: str) -> str:
    if name == "embedder.words.table":
        return "words.weight"
    suffix = "_reverse" if ".right_to_left." in name else ""
    return name.replace("left_to_right", "_module").replace("right_to_left", "_module") + suffix
