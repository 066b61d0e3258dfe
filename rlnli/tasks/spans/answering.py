"""Running DCN over many questions, with long passages in windows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import torch

from rlnli.data.records import why_blank
from rlnli.data.tokenizer import tokenize
from rlnli.data.windows import windows
from rlnli.features.batches import Featurizer
from rlnli.features.bucketing import similar_length_batches
from rlnli.layers.pointer import best_spans
from rlnli.metrics.answers import answer_scores
from rlnli.models.dcn import Dcn
from rlnli.tasks.inference import batch_for, for_each_batch

_BATCH_SIZE = 32


class Asked(NamedTuple):
    """A question beside its passage. Questions on one passage share its lists."""

    id: str
    question: str
    context: str
    tokens: Sequence[str]
    offsets: Sequence[Sequence[int]]
    answers: Sequence[Mapping[str, Any]]  # The gold ones, each with a text and a start.

    @property
    def golds(self) -> list[str]:
        return [answer["text"] for answer in self.answers]

    @property
    def why_unanswered(self) -> str:
        return why_blank(self.context, self.question, ("context", "question"))

    def characters(self, first: int, last: int) -> tuple[int, int]:
        return self.offsets[first][0], self.offsets[last][1]


def asked_of(passages: Iterable[Mapping[str, Any]]) -> list[Asked]:
    return [
        Asked(q["id"], q["text"], row["text"], row["tokens"], row["offsets"], q["answers"])
        for row in passages
        for q in row["questions"]
    ]


def asked_raw(context: str, question: str, identifier: str = "") -> Asked:
    return Asked(identifier, question, context, *tokenize(context), [])


def window_table(places: Sequence[tuple[Asked, int]], size: int) -> pa.Table:
    """Return the pairs that the model reads, for questions and the starts of their windows."""
    passages = [asked.tokens[at : at + size] for asked, at in places]
    questions = [tokenize(asked.question)[0] for asked, _ in places]
    schema = pa.schema(dict.fromkeys(("tokens_a", "tokens_b"), pa.list_(pa.string())))
    return pa.table([passages, questions], schema=schema)


@dataclass(frozen=True)
class Trace:
    """How the pointer went in the window that gave the answer. Tokens count from the passage's."""

    asked: Asked
    window: int  # Its first token.
    probabilities: np.ndarray  # (iterations, 2, window's length): of the start and of the end.
    guesses: list[tuple[int, int]]  # Each iteration's likeliest start and end, which may cross.
    span: tuple[int, int] | None  # None if the passage has no token.

    @property
    def characters(self) -> tuple[int, int]:
        return self.asked.characters(*self.span) if self.span else (0, 0)

    @property
    def answer(self) -> str:
        return self.asked.context[slice(*self.characters)]

    @property
    def score(self) -> float:
        if not self.span:
            return 0.0
        return float(self.probabilities[-1, [0, 1], np.subtract(self.span, self.window)].prod())

    @property
    def converged(self) -> bool:
        return len(self.guesses) > 1 and self.guesses[-1] == self.guesses[-2]

    @property
    def cycled(self) -> bool:
        """Say whether it came back to a guess that it had left."""
        moves = self.guesses[:-1] if self.converged else self.guesses
        return len(set(moves)) < len(moves)


class Windows:
    """Every window of every question's passage, ready to be cut into batches."""

    def __init__(self, asked: Sequence[Asked], featurizer: Featurizer) -> None:
        self.asked, size = asked, featurizer.max_length
        self.places = [  # Each one's question, and its first token.
            (number, window.start)
            for number, one in enumerate(asked)
            for window in windows(len(one.tokens), size, "overlapping")
        ]
        self.pairs = featurizer.encode(
            window_table([(asked[n], at) for n, at in self.places], size)
        )


def trace_answers(network: Dcn, read: Windows, *, shared: bool = False) -> list[Trace]:
    """Of a passage's windows, the one whose best span has the highest raw score answers."""
    asked, pairs = read.asked, read.pairs
    traces = [Trace(one, 0, np.zeros((0, 2, 0)), [], None) for one in asked]
    merits = [(-np.inf, 0)] * len(asked)

    def point(rows: np.ndarray) -> list[torch.Tensor]:
        return [part.cpu() for part in network(batch_for(network, pairs, rows))]

    batches = similar_length_batches(np.arange(len(pairs)), pairs.lengths[:1], _BATCH_SIZE)
    pointed = for_each_batch(network, point, batches, shared=shared)
    for rows, (scores, ran) in zip(batches, pointed, strict=True):
        counts = ran.sum(dim=1)
        last = scores[torch.arange(len(rows)), counts - 1]
        spans, totals = best_spans(last, network.settings.longest_answer)
        for row, logits, count, span, total in zip(
            rows, scores, counts.tolist(), spans.tolist(), totals.tolist(), strict=True
        ):
            number, at = read.places[row]
            if (total, -at) > merits[number]:
                merits[number] = (total, -at)
                logits = logits[:count, :, : pairs.lengths[0, row]]
                guesses = [(at + first, at + last) for first, last in logits.argmax(dim=2).tolist()]
                final = (at + span[0], at + span[1])
                traces[number] = Trace(asked[number], at, logits.softmax(2).numpy(), guesses, final)
    return traces


def scores_by_question(traces: Iterable[Trace]) -> list[dict[str, float]]:
    return [
        answer_scores(trace.answer, trace.asked.golds)
        | {"iterations": len(trace.guesses), "changed": trace.guesses[:1] != trace.guesses[-1:]}
        | {"converged": trace.converged, "cycled": trace.cycled}
        for trace in traces
    ]


def mean_scores(rows: Sequence[Mapping[str, float]]) -> dict[str, float]:
    return {"n": len(rows), **{name: fmean(row[name] for row in rows) for name in rows[0]}}
