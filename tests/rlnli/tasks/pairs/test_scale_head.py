import numpy as np
from scipy.special import softmax

import rlnli
from rlnli.tasks.pairs.scale_head import fit_scale_head


def test_a_head_recovers_the_shares_of_new_rows():
    chance = np.random.default_rng(0)
    features = chance.normal(1, 1, (500, 6))
    truth = softmax(np.outer(features[:, 0] - features[:, 1], [2, 1, 0, -1, -2]), axis=1)
    votes = np.array([chance.multinomial(4, row) for row in truth])
    head = fit_scale_head(features[:400], votes[:400] / 4)
    given = softmax(features[400:] @ head.weight.T + head.bias, axis=1)
    assert np.abs(given - truth[400:]).mean() < 0.03


def test_a_transformer_knows_its_scale_before_it_is_trained(tiny_bert, tmp_path):
    stars = {"dog": 1, "the cat": 2, "runs the dog": 3}
    rows = [{"text": text, "label": label} for text, label in stars.items()] * 8
    corpus = rlnli.prepare(rows, dev=rows, scale="ordinal")

    def error(weight):
        settings = {"model.backbone": str(tiny_bert), "objective.order_weight": weight}
        settings |= {"epochs": 1, "optimizer.lr": 1e-9, "calibrate": "none"}
        out = tmp_path / str(weight)
        model = rlnli.train(corpus, model="transformer", out=out, settings=settings)
        return rlnli.evaluate(model, corpus, split="dev")["mae"]

    assert error(10) < 0.3 < 0.6 < error(0)
