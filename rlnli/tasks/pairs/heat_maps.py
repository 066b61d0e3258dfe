"""What a model did with one input, as heat maps."""

from collections import Counter
from collections.abc import Iterator

import pyarrow as pa
import torch

from rlnli.features.batches import PairBatch, PairReader, TextBatch
from rlnli.features.word_pieces import PieceReader
from rlnli.layers.probe import watching
from rlnli.models.base import PairClassifier
from rlnli.models.transformer import Transformer
from rlnli.support.heat_maps import HeatMap
from rlnli.support.precision import exact_inference
from rlnli.tasks.predicting import ENCODING
from rlnli.tasks.spans.answering import Trace

_EXAMPLES = 3
_TOKENS_AROUND_ANSWER = 40


def fixed_examples(n_rows: int) -> list[int]:
    """Take rows from far apart, since neighbours often share a text."""
    return sorted({n_rows * number // _EXAMPLES for number in range(_EXAMPLES)})


def _names(tokens: list[str], text: TextBatch) -> list[str]:
    """Name the tokens that were read, and after them any inner nodes of their tree."""
    tokens = tokens[: int(text["mask"].sum())]
    spans = [(at, at) for at in range(len(tokens))]
    for left, right, _ in text["tree"][0, : len(tokens) - 1].tolist() if "tree" in text else ():
        spans.append((spans[left][0], spans[right][1]))
    return tokens + [
        f"[{tokens[first]}{' ' if last == first + 1 else ' … '}{tokens[last]}]"
        for first, last in spans[len(tokens) :]
    ]


def _matcher_grids(
    network: PairClassifier, row: pa.Table, labels: list[str], batch: PairBatch
) -> Iterator[HeatMap]:
    with watching() as watched:
        network.in_order(batch)
    shown = {part for name, part in network.named_modules() if not name.startswith("embedder.")}
    seen = [(probe, values[0]) for probe, values in watched if probe in shown]
    axes = {
        "a": _names(row["tokens_a"][0].as_py(), batch.a),
        "b": _names(row["tokens_b"][0].as_py(), batch.b),
        "labels": labels,
    }
    totals, numbers = Counter(probe.title for probe, _ in seen), Counter[str]()
    for probe, values in seen:
        axes["steps"] = [f"step {number + 1}" for number in range(len(values))]
        rows, columns = (axes[axis] for axis in probe.axes)
        values = values[: len(rows), : len(columns)].float()
        numbers[probe.title] += 1
        title = probe.title
        if totals[title] > 1:
            title += f", layer {numbers[title]}"
        yield HeatMap(
            title, rows, columns, (values.softmax(1) if probe.softmax else values).cpu().numpy()
        )


def _transformer_grid(
    network: Transformer, reader: PieceReader, row: pa.Table, pieces: TextBatch
) -> Iterator[HeatMap]:
    weights = network.mean_attention(pieces)
    if weights is not None:
        names = list(map(reader.tokenizer.id_to_token, pieces["input_ids"][0].tolist()))
        with ENCODING:
            first, second = reader.positions(row["text_a"][0].as_py(), row["text_b"][0].as_py())
        values = torch.nn.functional.normalize(weights[0, second][:, first], p=1, dim=1)
        rows, columns = ([names[at] for at in side] for side in (second, first))
        yield HeatMap("Attention, over all layers and heads", rows, columns, values.cpu().numpy())


@torch.no_grad()
def pair_grids(
    network: PairClassifier, reader: PairReader, row: pa.Table, batch: PairBatch, labels: list[str]
) -> list[HeatMap]:
    """Return the maps of one pair, given as a row and as a batch. An empty text has none."""
    if "text_b" not in row.column_names:
        return []
    network.eval()
    with exact_inference():
        if isinstance(network, Transformer) and isinstance(reader, PieceReader):
            grids = _transformer_grid(network, reader, row, batch.a)
        else:
            grids = _matcher_grids(network, row, labels, batch)
        return [grid for grid in grids if grid.values.size]


def trace_grid(trace: Trace) -> HeatMap:
    """Return each iteration's probabilities, on the tokens around the answer."""
    assert trace.span
    start = max(trace.span[0] - trace.window - _TOKENS_AROUND_ANSWER // 2, 0)
    values = trace.probabilities[..., start : start + _TOKENS_AROUND_ANSWER]
    rows = [f"{end} {n + 1}" for n in range(len(values)) for end in ("start", "end")]
    tokens = trace.asked.tokens[trace.window + start :][: values.shape[2]]
    title = f"{trace.asked.question}\nanswer: {trace.answer}; gold: {trace.asked.golds[0]}"
    return HeatMap(title, rows, list(tokens), values.reshape(len(rows), -1))
