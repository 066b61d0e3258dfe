import asyncio
import threading

import pytest

from pipelines.serving.batching import Batcher, Job
from pipelines.serving.limits import Limits, Refusal


class Shouter:
    def __init__(self, mark=""):
        self.mark, self.batches, self.may_run = mark, [], threading.Event()
        self.may_run.set()

    def predict(self, texts):
        assert self.may_run.wait(30)
        self.batches.append(texts)
        if "bad" in texts:
            raise RuntimeError("bad")
        return [text.upper() + self.mark for text in texts]


def together(batcher, *requests):
    async def ask():
        asked = (batcher.predict(Job(model, texts, len(texts), 1)) for model, texts in requests)
        return await asyncio.gather(*asked, return_exceptions=True)

    return asyncio.run(ask())


def test_requests_share_batches_up_to_their_size_and_keep_their_own_answers():
    model, other = Shouter(), Shouter("!")
    requests = [(model, ["a"]), (model, ["b", "c"]), (model, ["d"]), (other, ["e"]), (model, ["f"])]
    assert together(Batcher(Limits(), 3), *requests) == [["A"], ["B", "C"], ["D"], ["E!"], ["F"]]
    assert model.batches == [["a", "b", "c"], ["d"], ["f"]]


def test_a_request_that_fails_does_so_alone():
    model, texts = Shouter(), ["a", "bad", "b", "c", "bad", "d", "e"]
    outcomes = together(Batcher(Limits(), 8), *((model, [text]) for text in texts))
    assert model.batches[0] == texts
    for text, outcome in zip(texts, outcomes, strict=True):
        assert isinstance(outcome, RuntimeError) if text == "bad" else outcome == [text.upper()]


@pytest.mark.parametrize("limits", [Limits(queue=2), Limits(bytes=1)])
def test_a_full_queue_refuses_while_the_model_is_still_busy_and_then_recovers(limits):
    model, batcher = Shouter(), Batcher(limits, 8)
    model.may_run.clear()

    async def ask():
        held = [asyncio.create_task(batcher.predict(Job(model, [text], 1, 5))) for text in "ab"]
        await asyncio.sleep(0)
        with pytest.raises(Refusal) as refused:
            await batcher.predict(Job(model, ["c"], 1, 5))
        assert refused.value.status == 429 and not model.batches
        held[0].cancel()  # Its place is freed all the same.
        model.may_run.set()
        assert await held[1] == ["B"]
        assert await batcher.predict(Job(model, list("cde"), 3, 15)) == list("CDE")

    asyncio.run(ask())
