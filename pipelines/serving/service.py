"""What each route answers, apart from HTTP."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.metadata import version
from typing import Any

from pipelines.serving.batching import BATCH_CHARACTERS, Batcher
from pipelines.serving.limits import Limits, Refusal
from pipelines.serving.protocol import (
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
from rlnli.saved.model_folder import HUB_PREFIX
from rlnli.tasks.pairs.matching import label_task
from rlnli.tasks.pairs.predictor import Predictor
from rlnli.tasks.predicting import Model
from rlnli.tasks.source import Source

_BATCH_SIZE = 256
_KINDS = {1: "single texts", 2: "pairs of texts"}


class Service:
    def __init__(self, model: Model[Any], limits: Limits) -> None:
        self.model, self.limits = model, limits
        self._predictor = model if isinstance(model, Predictor) else None
        self._of_singles = model  # A hub model may read both, but not in one batch.
        if self._predictor:
            self._of_singles = self._predictor.fitted_to(Source("", ReadOptions(), texts=[""]))
        self._batcher = Batcher(limits, _BATCH_SIZE)
        self._can = {
            "pairs": model.n_texts == 2,
            "texts": self._of_singles.n_texts == 1,
            "rerank": self._allows(lambda one: one.rank("?", [])),
        }

    def _allows(self, use: Callable[[Predictor], object]) -> bool:
        with suppress(InputError):
            if self._predictor:
                use(self._predictor)
                return True
        return False

    def _characters(self, inputs: Sequence[Sequence[str]]) -> int:
        """Return the size of a request's inputs, if it is within the limits."""
        if not inputs:
            raise Refusal(400, "The request has no inputs.")
        if len(inputs) > self.limits.inputs:
            raise Refusal(413, f"{len(inputs):,} inputs; the limit is {self.limits.inputs:,}.")
        lengths = [len(text) for texts in inputs for text in texts]
        if (longest := max(lengths)) > MAX_TEXT_CHARACTERS:
            raise Refusal(
                413, f"A text of {longest:,} characters; the limit is {MAX_TEXT_CHARACTERS:,}."
            )
        if (total := sum(lengths)) > self.limits.bytes:
            raise Refusal(
                413, f"The inputs come to {total:,} characters; the limit is {self.limits.bytes:,}."
            )
        return total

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
            raise Refusal(
                422, f"Input {cut[0]} is too long, and is cut on the {side} or not at all."
            )

    async def predict(self, content: object) -> Any:
        body = parsed(PredictBody, content)
        inputs = parsed(Inputs, {"inputs": body.inputs if body.is_batch else [body.inputs]}).inputs
        parameters, characters = body.parameters or Parameters(), self._characters(inputs)
        model = self._of_singles if len(inputs[0]) == 1 else self.model
        for at, texts in enumerate(inputs):
            if len(texts) != model.n_texts:
                raise Refusal(422, f"Input {at} does not fit. Send {_KINDS[model.n_texts]}.")
            if any(blank := list(map(is_blank_text, texts))):
                raise Refusal(400 if all(blank) else 422, f"Input {at} has a blank text.")
        items = [texts if model.n_texts == 2 else texts[0] for texts in inputs]
        answers = await self._batcher.predict(model, items, characters)
        self._require_whole(answers, body)
        replies = [self._reply(model, answer, body, parameters) for answer in answers]
        # Hugging Face's client always sends parameters, and takes the first of a list of replies.
        return replies if body.is_batch or (body.parameters and self._predictor) else replies[0]

    def _reply(
        self, model: Model[Any], answer: Any, body: PredictBody, parameters: Parameters
    ) -> Any:
        line = model.line(answer)
        del line["id"]
        if not self._predictor:
            # Hugging Face's client looks for a span's text under "answer".
            return line | {"answer": line["text"]} if "start" in line else line
        if self._predictor.calibration.threshold is not None:  # The likeliest need not be it.
            line["prediction"] = line["label"]
        is_raw = body.raw_scores or parameters.function_to_apply == "none"
        return label_scores(line, raw=is_raw)[: parameters.top_k]

    async def rerank(self, content: object) -> Any:
        body, model = parsed(RerankBody, content), self._predictor
        if not (model and self._can["rerank"]):
            raise Refusal(424, "This model is not for ranking or paraphrase. Use /predict.")
        pairs = [(body.query, text) for text in body.texts]
        characters = self._characters(pairs)
        if is_blank_text(body.query):
            raise Refusal(422, "The query is blank.")
        answers = await self._batcher.predict(model, pairs, characters)
        self._require_whole(answers, body)
        ranks = []
        for index, (text, answer) in enumerate(zip(body.texts, answers, strict=True)):
            shares = list(answer.probabilities.values()) or [1.0, 0.0]  # A blank text comes last.
            score = shares[POSITIVE]
            if body.raw_scores:
                score = log_of(score) - log_of(shares[1 - POSITIVE])
            remarks = {"truncated": answer.truncated, "reason": answer.reason}
            rank = {"index": index, "score": score} | {k: v for k, v in remarks.items() if v}
            ranks.append(rank | {"text": text} if body.return_text else rank)
        return sorted(ranks, key=lambda rank: -rank["score"])

    async def info(self, _: object = None) -> dict[str, Any]:
        model, limits = self._predictor, self.limits
        labels = model.labels if model else []
        kind = "reranker" if label_task(self.model.task).ranks else "classifier"
        name = self.model.origin.name.removeprefix(HUB_PREFIX)
        lengths = [scorer.reader.max_length for scorer in model.scorers] if model else []
        return {
            "model_id": name,
            "served_model_name": name,
            "model_dtype": "float32",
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
