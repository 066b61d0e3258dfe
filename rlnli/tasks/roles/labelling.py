"""Running role labellers over many texts."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import torch

from rlnli.data.roles import Frame, predicate_of, spans_of
from rlnli.data.tagging import Texts
from rlnli.data.windows import windows
from rlnli.features.batches import EncodedTexts, Featurizer
from rlnli.metrics.labels import role_metrics
from rlnli.models.srl import RoleModel
from rlnli.support.processes import Mapper
from rlnli.tasks.inference import for_each_batch, on_device_of
from rlnli.tasks.predicting import ENCODING, not_a_number
from rlnli.tasks.roles.viterbi import constrained_decode

_TOKENS_PER_BATCH = 4096
_TEXTS_PER_CHUNK = 1024


class Voter(NamedTuple):
    """One of the labellers whose tag scores are averaged. All have the same tags."""

    featurizer: Featurizer
    network: RoleModel
    share: float = 1.0


def _batches(lengths: np.ndarray) -> Iterator[np.ndarray]:
    rows = np.argsort(-lengths, kind="stable")
    while len(rows):
        batch, rows = np.split(rows, [max(1, _TOKENS_PER_BATCH // lengths[rows[0]])])
        yield batch


def label_roles(
    voters: Sequence[Voter],
    tags: Sequence[str],
    texts: Texts,
    given: Sequence[Sequence[int]] | None = None,
) -> list[list[Frame]]:
    """Return each text's frames, for the ``given`` predicate positions or the detected ones.

    A text longer than ``max_length`` is read in windows of that length, and no span crosses one.
    """
    width = min(voter.featurizer.max_length for voter in voters)
    places = [(n, window) for n, text in enumerate(texts) for window in windows(len(text), width)]
    tokens = [texts[n][window] for n, window in places]
    table = pa.table({"tokens": pa.array(tokens, pa.list_(pa.string()))})
    with ENCODING:
        encoded = [(EncodedTexts(table, voter.featurizer), voter.network) for voter in voters]
    lengths = encoded[0][0].lengths[0]

    def label(rows: np.ndarray) -> list[tuple[int, Frame]]:
        readings = [net.read(on_device_of(net, data.text(0, rows))) for data, net in encoded]
        if any(reading.detection[reading.mask].isnan().any() for reading in readings):
            raise not_a_number("srl")
        mask, read = readings[0].mask, list(zip(voters, readings, strict=True))
        if given is None:
            chances = [voter.share * reading.detection.sigmoid() for voter, reading in read]
            predicates = ((torch.stack(chances).sum(dim=0) > 0.5) & mask).nonzero()
        else:
            cells = [
                (row, position - window.start)
                for row, (n, window) in enumerate(places[at] for at in rows)
                for position in given[n]
                if window.start <= position < window.stop
            ]
            predicates = torch.tensor(cells, dtype=torch.int64, device=mask.device).view(-1, 2)
        frames = []
        for part in predicates.split(math.ceil(_TOKENS_PER_BATCH / mask.shape[1])):
            each = [voter.share * voter.network.label(reading, part) for voter, reading in read]
            scores = torch.stack(each).sum(dim=0).cpu().numpy()
            if np.isnan(scores).any():
                raise not_a_number("srl")
            in_batch, positions = part.cpu().numpy().T
            paths = constrained_decode(scores, lengths[rows[in_batch]], positions)
            for at, path in zip(rows[in_batch], paths.tolist(), strict=True):
                n, window = places[at]
                frames.append((n, spans_of([tags[tag] for tag in path], window.start)))
        return frames

    found: list[list[Frame]] = [[] for _ in texts]
    networks = torch.nn.ModuleList(voter.network for voter in voters)
    for n, frame in chain(*for_each_batch(networks, label, list(_batches(lengths)))):
        found[n].append(frame)
    return [sorted(frames, key=predicate_of) for frames in found]


def score_labellers(
    voters: Sequence[Voter], tags: Sequence[str], records: pa.Table, over: Mapper = map
) -> dict[str, float]:
    texts, gold = records["tokens"].to_pylist(), records["srl"].to_pylist()
    predicates = [list(map(predicate_of, frames)) for frames in gold]

    def labelled(given: bool) -> list[list[Frame]]:
        def label(start: int) -> list[list[Frame]]:
            rows = slice(start, start + _TEXTS_PER_CHUNK)
            return label_roles(voters, tags, texts[rows], predicates[rows] if given else None)

        return list(chain(*over(label, range(0, len(texts), _TEXTS_PER_CHUNK))))

    return role_metrics(gold, labelled(given=True), labelled(given=False))
