"""Threads share a predictor."""

import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

import rlnli
from tests.helpers import toy_pairs

PAIRS = [(f"The dog runs {'far ' * n}", f"a cat {'or two ' * (5 - n)}") for n in range(6)]


@pytest.fixture(scope="module")
def transformer_run(tiny_bert, tmp_path_factory):
    out, settings = tmp_path_factory.mktemp("run"), {"model.backbone": str(tiny_bert), "epochs": 1}
    rlnli.train(toy_pairs(), dev=toy_pairs(seed=1), model="transformer", out=out, settings=settings)
    return out


@pytest.mark.parametrize("run", ["esim_run", "transformer_run", "dcn_run", "labeller_run"])
def test_concurrent_calls_give_what_lone_ones_do(run, request):
    def calls(model):
        if model.n_texts == 1:
            return [partial(model.predict, pair) for pair in PAIRS]
        uses = (rlnli.predict, rlnli.explain)
        return [partial(use, model, [pair]) for pair in PAIRS for use in uses]

    folder = request.getfixturevalue(run)
    expected = [call() for call in calls(rlnli.load(folder))]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:  # On a fresh model, of which nothing is open yet.
            found = list(pool.map(lambda call: call(), calls(rlnli.load(folder)) * 3))
    finally:
        sys.setswitchinterval(interval)
    assert found == expected * 3


@pytest.mark.parametrize("run", ["esim_run", "transformer_run"])
def test_a_prediction_in_the_midst_of_an_explanation_touches_neither(run, request):
    model = rlnli.load(request.getfixturevalue(run))
    page, answers = rlnli.explain(model, PAIRS[:1]), model.predict(PAIRS[1:])
    network, meanwhile, waiting = model.scorers[0].network, [], [None]
    config = getattr(getattr(network, "backbone", None), "config", None)
    attention = partial(getattr, config, "_attn_implementation", None)
    usual = attention()

    def interrupt(*_):
        if waiting:
            waiting.clear()
            with ThreadPoolExecutor(1) as pool:
                meanwhile.append((pool.submit(model.predict, PAIRS[1:]).result(), attention()))
            waiting.append(None)

    first = network.backbone.get_input_embeddings() if config else network.embedder
    first.register_forward_hook(interrupt)
    assert rlnli.explain(model, PAIRS[:1]) == page
    assert len(meanwhile) > 1 and meanwhile == [(answers, usual)] * len(meanwhile)
