"""Concurrent requests, answered by one call of a model."""

import asyncio
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from pipelines.serving.limits import Limits, Refusal
from rlnli.data.tokenizer import tokenize
from rlnli.tasks.predicting import Model

BATCH_CHARACTERS = 100_000  # Short requests do not wait in one batch with many long ones.
_LULL_SECONDS = 0.002


@dataclass(frozen=True)
class Job:
    """One request's work. Make it in the event loop."""

    model: Model[Any]
    inputs: list[Any]
    count: int  # Of inputs, as the limits count them: one may be several pairs to the model.
    characters: int
    outcome: "asyncio.Future[list[Any]]" = field(default_factory=asyncio.Future)


def _outcomes(jobs: list[Job]) -> list[list[Any] | Exception]:
    """A batch that fails is tried again in halves, so that a fault stays with its own request."""
    try:
        answers = iter(jobs[0].model.predict([item for job in jobs for item in job.inputs]))
        return [[next(answers) for _ in job.inputs] for job in jobs]
    except Exception as error:
        if len(jobs) == 1:
            return [error]
    finally:
        tokenize.cache_clear()  # It would keep thousands of users' texts, however long.
    middle = len(jobs) // 2
    return _outcomes(jobs[:middle]) + _outcomes(jobs[middle:])


class Batcher:
    """A bounded queue before one thread. What arrives while a batch runs forms the next."""

    def __init__(self, limits: Limits, batch_size: int) -> None:
        self._limits, self._batch_size = limits, batch_size
        self._waiting: deque[Job] = deque()
        self._inputs = self._characters = 0  # Waiting or running.
        self._expected = 0  # How many requests were under way as the last batch ended.
        self._thread = ThreadPoolExecutor(1, "rlnli-serve")
        self._task: asyncio.Task[None] | None = None

    async def predict(self, job: Job) -> list[Any]:
        limits = self._limits
        if self._inputs and (
            self._inputs + job.count > limits.queue
            or self._characters + job.characters > limits.queued_characters
        ):
            raise Refusal(429, "The queue is full. Try again in a moment.")
        self._count(job, 1)
        self._waiting.append(job)
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._work())
        return await job.outcome

    def _count(self, job: Job, sign: int) -> None:
        self._inputs += sign * job.count
        self._characters += sign * job.characters

    async def _gather(self) -> None:
        """Clients that were just answered tend to ask again. Wait while they keep coming."""
        seen = 0
        while seen < len(self._waiting) < self._expected and self._inputs < self._batch_size:
            seen = len(self._waiting)
            await asyncio.sleep(_LULL_SECONDS)

    def _next_batch(self) -> list[Job]:
        batch = [first := self._waiting.popleft()]
        inputs, characters = first.count, first.characters
        while self._waiting and (job := self._waiting[0]).model is first.model:
            inputs, characters = inputs + job.count, characters + job.characters
            if inputs > self._batch_size or characters > BATCH_CHARACTERS:
                break
            batch.append(self._waiting.popleft())
        return batch

    async def _work(self) -> None:
        while self._waiting:
            await self._gather()
            batch = self._next_batch()
            outcomes = await asyncio.wrap_future(self._thread.submit(_outcomes, batch))
            self._expected = len(batch) + len(self._waiting)
            for job, outcome in zip(batch, outcomes, strict=True):
                self._count(job, -1)
                if job.outcome.cancelled():
                    continue
                if isinstance(outcome, Exception):
                    job.outcome.set_exception(outcome)
                else:
                    job.outcome.set_result(outcome)
