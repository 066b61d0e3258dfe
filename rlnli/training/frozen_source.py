"""A frozen ``--encoder``'s states, computed once before training and kept in temporary files."""

import logging
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from rlnli.features.batches import EncodedPairs, TextArrays
from rlnli.features.bucketing import prediction_batches
from rlnli.features.columns import run_starts
from rlnli.layers.embedder import Embedder
from rlnli.layers.transferred import Encoded, TransferredEncoder, TransferredMatcher
from rlnli.models.base import Model, Network
from rlnli.models.blueprint import Blueprint
from rlnli.support.cache import cache_folder
from rlnli.support.launcher import processes_on_this_machine
from rlnli.support.precision import exact_inference
from rlnli.support.processes import is_writer, processes
from rlnli.support.progress import progress_bar
from rlnli.tasks.inference import batch_for, on_device_of

logger = logging.getLogger(__name__)

_BATCH_ROWS, _BATCH_TOKENS = 256, 4096
_MOST_OF_THE_DISK = 0.25
Source = TransferredEncoder | TransferredMatcher


def _on_disk(rows: int, width: int) -> np.ndarray:
    """The last row stays zero, for padding. The file has no name, so even a kill removes it."""
    with tempfile.TemporaryFile(dir=cache_folder()) as file:
        return np.memmap(file, np.float32, "w+", shape=(rows + 1, width))


def _first_alike(pairs: EncodedPairs) -> np.ndarray:
    """Number the texts side after side, and return for each the first with the same words."""
    firsts: dict[bytes, int] = {}
    alike = np.empty(pairs.lengths.shape, np.int64)
    for side, lengths in enumerate(pairs.lengths):
        for rows in np.array_split(np.arange(len(pairs)), len(pairs) // _BATCH_ROWS + 1):
            for row, words in zip(rows, pairs.text(side, rows)["words"], strict=True):
                key = words[: lengths[row]].tobytes()
                alike[side, row] = firsts.setdefault(key, side * len(pairs) + row)
    return alike


class FrozenStates:
    """Stands in for the pairs that a source reads, and gives its answers instead."""

    def __init__(self, pairs: EncodedPairs, embedder: Embedder) -> None:
        source = embedder.transferred
        assert source is not None
        self._pairs, self._source = pairs, source
        numbers = np.arange(pairs.lengths.size).reshape(pairs.lengths.shape)
        # A matcher's states depend on the other text too, so it shares none between rows.
        alike = _first_alike(pairs) if isinstance(source, TransferredEncoder) else numbers
        self._is_first = alike == numbers  # (side, row)
        self._slots = (self._is_first.cumsum() - 1)[alike]
        self._lengths = pairs.lengths[self._is_first]
        self._starts = run_starts(self._lengths)
        self._shapes = {"sentence": (len(self._lengths), source.sentence_width)}
        if embedder.state_width:
            self._shapes["states"] = (int(self._lengths.sum()), source.state_width)
        self.size = 4 * sum(rows * width for rows, width in self._shapes.values())

    def _encoded(self) -> Iterator[tuple[int, np.ndarray, Encoded]]:
        pairs, source = self._pairs, self._source
        if isinstance(source, TransferredMatcher):
            for rows in prediction_batches(pairs.lengths, _BATCH_ROWS, _BATCH_TOKENS):
                for side, encoded in enumerate(source(batch_for(source, pairs, rows))):
                    yield side, rows, encoded
            return
        for side, firsts in enumerate(map(np.flatnonzero, self._is_first)):
            lengths = pairs.lengths[None, side, firsts]
            for part in (
                prediction_batches(lengths, _BATCH_ROWS, _BATCH_TOKENS) if len(firsts) else ()
            ):
                rows = firsts[part]
                yield side, rows, source.read(on_device_of(source, pairs.text(side, rows)))

    def fill(self) -> None:
        """The batches are fixed, so a resumed run gets the same numbers."""
        self._stored = {name: _on_disk(*shape) for name, shape in self._shapes.items()}
        self._source.to(processes().device).eval()
        bar = progress_bar("Encoding", "text", total=len(self._lengths), hidden=not is_writer())
        with bar, torch.no_grad(), exact_inference():
            for side, rows, encoded in self._encoded():
                slots = self._slots[side, rows]
                self._stored["sentence"][slots] = encoded.sentence.cpu().numpy()
                if "states" in self._stored:
                    places = self._places(slots, encoded.tokens.shape[1])
                    is_real = places >= 0
                    self._stored["states"][places[is_real]] = encoded.tokens.cpu().numpy()[is_real]
                bar.update(len(rows))

    def _places(self, slots: np.ndarray, width: int) -> np.ndarray:
        positions = np.arange(width)
        is_real = positions < self._lengths[slots, None]
        return np.where(is_real, self._starts[slots, None] + positions, -1)

    def batch(self, rows: np.ndarray) -> tuple[TextArrays, TextArrays]:
        texts: tuple[TextArrays, TextArrays] = ({}, {})
        for side, slots in enumerate(self._slots[:, rows]):
            texts[side]["sentence"] = self._stored["sentence"][slots]
            if "states" in self._stored:
                width = self._pairs.text(side, rows)["mask"].shape[1]
                texts[side]["states"] = self._stored["states"][self._places(slots, width)]
        return texts


def _encode_once(pairs: EncodedPairs, embedder: Embedder) -> EncodedPairs | FrozenStates:
    states = FrozenStates(pairs, embedder)
    try:
        cache_folder().mkdir(parents=True, exist_ok=True)
        room = _MOST_OF_THE_DISK * shutil.disk_usage(cache_folder()).free
        if states.size * processes_on_this_machine() <= room:
            states.fill()
            return states
    except OSError as error:
        logger.warning("The cache cannot be written: %s", error)
    logger.warning(
        f"{cache_folder()} has no room for the encoder's states ({states.size / 1e6:,.0f} MB), so "
        "they are computed in every epoch."
    )
    return pairs


def encoding_once(blueprint: Blueprint, network: Network) -> Blueprint:
    """Return the blueprint to read training's rows with."""
    if not isinstance(network, Model):
        return blueprint
    source = network.embedder.transferred
    if source is None or any(weight.requires_grad for weight in source.parameters()):
        return blueprint
    return replace(blueprint, in_place_of_encoder=partial(_encode_once, embedder=network.embedder))
