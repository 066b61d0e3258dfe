"""What each route answers, apart from HTTP."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pipelines.serving.batching import BATCH_CHARACTERS, Batcher, Job
from pipelines.serving.limits import Limits, Refusal, require_at_most
from pipelines.serving.protocol import (
    Claim,
    Claims,
    Inputs,
    Parameters,
    PredictBody,
    RerankBody,
    Scoring,
    label_scores,
    log_of,
    parsed,
)
from rlnli.data.label_space import POSITIVE
from rlnli.data.records import is_blank_text
from rlnli.data.rows.options import ReadOptions
from rlnli.data.tokenizer import MAX_TEXT_CHARACTERS
from rlnli.errors import InputError
from rlnli.saved.exports import ExportRecord, is_export
from rlnli.saved.model_folder import HUB_PREFIX
from rlnli.tasks.claims.checker import Checker
from rlnli.tasks.claims.sentences import sentences_of
from rlnli.tasks.pairs.matching import label_task
from rlnli.tasks.pairs.predictor import Predictor
from rlnli.tasks.pairs.zero_shot import ZeroShot
from rlnli.tasks.predicting import Model
from rlnli.tasks.source import Source

_BATCH_SIZE = 256
_KINDS = {1: "single texts", 2: "pairs of texts"}
_CHARACTERS_PER_INPUT = 200  # Of claims, which are split into sentences to be counted.


def _if_possible(use: Callable[[], Any]) -> Any:
    with suppress(InputError):
        return use()
    return None


class Service:
    def __init__(self, model: Model[Any], limits: Limits) -> None:
        self.model, self.limits = model, limits
        self._predictor = predictor = model if isinstance(model, Predictor) else None
        self._of_singles = model  # A hub model may read both, but not in one batch.
        if predictor:
            self._of_singles = predictor.fitted_to(Source("", ReadOptions(), texts=[""]))
        # Requests share a batch if they share a model, and so those with equal categories do.
        self._zero_shot = lru_cache(maxsize=8)(partial(ZeroShot, model))
        self._checker: Checker | None = _if_possible(lambda: Checker(model))
        self._batcher = Batcher(limits, _BATCH_SIZE)
        self._check_queue = Batcher(limits, 1)  # A document takes long, and must hold up no pair.
        folder = Path(model.origin.path or "")
        self._is_int8 = is_export(folder) and ExportRecord.read(folder).int8
        self._can = {
            "pairs": model.n_texts == 2,
            "texts": self._of_singles.n_texts == 1,
            "rerank": _if_possible(lambda: predictor and predictor.rank("?", [])) is not None,
            "check": self._checker is not None,
            "zero_shot": self._checker is not None,
        }

    def _job(self, model: Model[Any], inputs: Sequence[Sequence[str]]) -> Job:
        """Refuse inputs that are too large."""
        count, lengths = len(inputs), [len(text) for texts in inputs for text in texts]
        characters = sum(lengths)
        if isinstance(model, ZeroShot):
            count, characters = count * len(model.labels), characters * len(model.labels)
            characters += len(inputs) * sum(map(len, model.hypotheses))
        self.limits.admit(count)
        require_at_most(characters, self.limits.bytes, "characters in all its inputs")
        require_at_most(max(lengths), MAX_TEXT_CHARACTERS, "characters in a text")
        items = [texts[0] if len(texts) == 1 else texts for texts in inputs]
        return Job(model, items, count, characters)

    def _require_whole(self, answers: Sequence[Any], body: Scoring) -> None:
        """Refuse an answer for a text that was cut, unless that is how the client wants it cut."""
        cut = [at for at, answer in enumerate(answers) if getattr(answer, "truncated", False)]
        if not cut:
            return
        if body.truncate is False:
            raise Refusal(413, f"Input {cut[0]} is longer than the model reads. Allow truncate.")
        reader = self._predictor.scorers[0].reader if self._predictor else None
        side = getattr(reader, "cut_side", "right")
        if (body.truncation_direction or side).lower() != side:
            raise Refusal(422, f"Input {cut[0]} is too long, and can be cut on the {side} only.")

    def _model_for(self, inputs: list[list[str]], parameters: Parameters) -> Model[Any]:
        if (categories := parameters.candidate_labels) is None:
            return self._of_singles if len(inputs[0]) == 1 else self.model
        if not self._can["zero_shot"]:
            raise Refusal(424, "Zero-shot takes a model that has the label entailment.")
        self.limits.admit(len(categories))
        return self._zero_shot(tuple(categories), parameters.hypothesis_template)

    async def predict(self, content: object) -> Any:
        body = parsed(PredictBody, content)
        given = body.inputs if body.is_batch else [body.inputs]
        self.limits.admit(len(given))
        inputs, parameters = (
            parsed(Inputs, {"inputs": given}).inputs,
            body.parameters or Parameters(),
        )
        model = self._model_for(inputs, parameters)
        job = self._job(model, inputs)
        for at, texts in enumerate(inputs):
            if any(blank := list(map(is_blank_text, texts))):
                raise Refusal(400 if all(blank) else 422, f"Input {at} has a blank text.")
            if len(texts) != model.n_texts:
                raise Refusal(422, f"Input {at} does not fit. Send {_KINDS[model.n_texts]}.")
        answers = await self._batcher.predict(job)
        self._require_whole(answers, body)
        is_raw = body.raw_scores or parameters.function_to_apply == "none"
        replies = [_reply(model, answer, is_raw, parameters.top_k) for answer in answers]
        # Hugging Face's client always sends parameters, and takes a classifier's from a list.
        is_listed = body.parameters and self._predictor and not isinstance(model, ZeroShot)
        return replies if body.is_batch or is_listed else replies[0]

    async def rerank(self, content: object) -> Any:
        body = parsed(RerankBody, content)
        if not (self._predictor and self._can["rerank"]):
            raise Refusal(
                424, "This model is not for ranking, paraphrase or ratings. Use /predict."
            )
        self.limits.admit(len(body.texts))
        job = self._job(self.model, [(body.query, text) for text in body.texts])
        if is_blank_text(body.query):
            raise Refusal(422, "The query is blank.")
        answers = await self._batcher.predict(job)
        self._require_whole(answers, body)
        ranks = []
        for index, (text, answer) in enumerate(zip(body.texts, answers, strict=True)):
            score = _relevance(answer, self._predictor.points, body.raw_scores)
            remarks = {"truncated": answer.truncated, "reason": answer.reason}
            rank = {"index": index, "score": score} | {k: v for k, v in remarks.items() if v}
            ranks.append(rank | {"text": text} if body.return_text else rank)
        return sorted(ranks, key=lambda rank: -rank["score"])

    async def check(self, content: object) -> Any:
        is_batch = isinstance(content, dict) and "inputs" in content
        claims = parsed(Claims, content).inputs if is_batch else [parsed(Claim, content)]
        if not self._checker:
            raise Refusal(424, "Checking takes a model that has the label entailment.")
        self.limits.admit(len(claims))
        characters = sum(len(one.claim) for one in claims)
        most = _CHARACTERS_PER_INPUT * self.limits.inputs
        require_at_most(characters, most, "characters of claims")
        count = sum(len(sentences_of(one.claim)) or 1 for one in claims)
        require_at_most(count, self.limits.inputs, "sentences of claims")
        characters += sum(len(text) for one in claims for text in one.passages)
        pairs = [(one.document, one.claim) for one in claims]
        checks = await self._check_queue.predict(Job(self._checker, pairs, count, characters))
        lines = list(map(self._checker.line, checks))
        for line, claim in zip(lines, claims, strict=True):
            line["id"] = line["id"] if claim.id is None else claim.id
        return lines if is_batch else lines[0]

    async def info(self, _: object = None) -> dict[str, Any]:
        model, limits = self._predictor, self.limits
        labels = model.labels if model else []
        kind = "reranker" if label_task(self.model.task).ranks else "classifier"
        name = self.model.origin.name.removeprefix(HUB_PREFIX)
        lengths = [scorer.reader.max_length for scorer in model.scorers] if model else []
        return {
            "model_id": name,
            "served_model_name": name,
            "model_dtype": "int8" if self._is_int8 else "float32",
            "model_type": {
                kind: {
                    "id2label": {str(at): label for at, label in enumerate(labels)},
                    "label2id": {label: at for at, label in enumerate(labels)},
                }
            },
            "max_concurrent_requests": limits.queue,
            "max_input_length": min(lengths, default=MAX_TEXT_CHARACTERS),
            "max_batch_tokens": BATCH_CHARACTERS,
            "max_batch_requests": _BATCH_SIZE,
            "max_client_batch_size": limits.inputs,
            "auto_truncate": True,
            "tokenization_workers": 1,
            "version": version("rlnli"),
            # The rest is ours.
            "task": self.model.task,
            "max_request_bytes": limits.bytes,
            "can": self._can,
        }


def _relevance(answer: Any, points: Sequence[float], is_raw: bool) -> float:
    """Return what ``rank`` sorts by. A blank text gets the least that any could."""
    if points:
        return points[0] if answer.expected is None else answer.expected
    shares = list(answer.probabilities.values()) or [1.0, 0.0]
    return log_of(shares[POSITIVE]) - log_of(shares[1 - POSITIVE]) if is_raw else shares[POSITIVE]


def _reply(model: Model[Any], answer: Any, is_raw: bool, top_k: int | None) -> Any:
    line = model.line(answer)
    del line["id"]
    if not isinstance(model, Predictor):
        # Hugging Face's client looks for a span's text under "answer".
        return line | {"answer": line["text"]} if "start" in line else line
    if model.calibration.threshold is not None:  # The likeliest need not be it.
        line["prediction"] = line["label"]
    return label_scores(line, raw=is_raw)[:top_k]
