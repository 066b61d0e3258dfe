import torch

from rlnli.layers.dropout import SequenceDropout
from rlnli.models.san import kept_steps, maxout
from tests.helpers import batch_of, build_model

PAIRS = [("The dog runs", "A cat"), ("The big big owl runs now", "A fox hunts now")]


def reasoning(**settings):
    blueprint, network = build_model("san", {f"model.{k}": v for k, v in settings.items()})
    batch = batch_of(blueprint, PAIRS)
    return network, batch, *network.reason(*network.embedder.pair(batch))


def test_the_answer_is_the_mean_of_the_steps_probabilities():
    network, batch, answers, _ = reasoning()
    assert answers.shape == (2, 5, 3) and not torch.allclose(answers[:, 0], answers[:, 1])
    torch.testing.assert_close(network(batch).exp(), answers.exp().mean(dim=1))
    assert torch.equal(network(batch), network(batch))


def test_training_averages_the_kept_steps_and_keeps_one_at_any_rate():
    network, batch, answers, _ = reasoning(dropout=0, prediction_dropout=0.99)
    torch.manual_seed(1)
    kept = kept_steps(2, 5, 0.99, "cpu")
    torch.manual_seed(1)
    actual = network.train()(batch)
    expected = (answers.exp() * kept.unsqueeze(2)).sum(dim=1) / kept.sum(dim=1, keepdim=True)
    torch.testing.assert_close(actual.exp(), expected)
    actual[:, 0].sum().backward()
    assert network.classify.weight.grad.isfinite().all()


def test_each_example_draws_its_own_steps():
    torch.manual_seed(0)
    kept = kept_steps(4000, 5, 0.2, "cpu")
    assert kept.any(dim=1).all() and len(kept.unique(dim=0)) > 20
    assert abs(kept.float().mean() - (1 + 4 * 0.8) / 5) < 0.01


def test_more_steps_add_no_weights_and_leave_the_first_alone():
    (short, _, first, _), (long, _, every, _) = reasoning(steps=2), reasoning(steps=6)
    assert short.count_parameters() == long.count_parameters()
    torch.testing.assert_close(every[:, :2], first)


def test_each_step_attends_to_the_real_tokens_of_the_premise():
    _, batch, _, weights = reasoning()
    assert weights.shape == (2, 5, batch.a["mask"].shape[1])
    torch.testing.assert_close(weights.sum(dim=2), torch.ones(2, 5))
    assert not weights[0, :, 3:].any()


def test_the_single_step_baseline_is_not_one_step():
    baseline, one = reasoning(single_step=True)[0], reasoning(steps=1)[0]
    assert hasattr(baseline, "pool_a") and not hasattr(baseline, "update")
    assert hasattr(one, "query") and not hasattr(one, "pool_a")


def test_the_paper_preset_reads_600_columns_with_a_lexicon_for_each_text():
    _, network = build_model("san", preset="paper")
    assert network.embedder.width == 600 and len(network.lexicons) == 2
    assert [cnn.get_output_dim() for cnn in network.embedder.characters.cnns] == [50, 100, 150]
    assert network.classify.in_features == 1024


def test_maxout_compares_the_two_directions():
    assert maxout(torch.tensor([1, 5, 2, 3])).tolist() == [2, 5]


def test_sequence_dropout_has_one_mask_for_all_positions_of_a_row():
    torch.manual_seed(0)
    dropped = SequenceDropout(0.5)(torch.ones(2, 3, 40))
    assert (dropped == dropped[:, :1]).all() and not torch.equal(dropped[0], dropped[1])
    assert set(dropped.flatten().tolist()) == {0, 2}


def test_the_paper_preset_follows_the_papers_equations():
    blueprint, network = build_model("san", {"model.hidden": 4}, preset="paper")
    a, b = network.embedder.pair(batch_of(blueprint, PAIRS[1:]))
    contexts = []
    for text, lexicon in zip((a, b), network.lexicons, strict=True):
        first = maxout(network.context[0](lexicon(text.tokens), text.mask))
        contexts.append(torch.cat([first, maxout(network.context[1](first, text.mask))], -1)[0])
    p, h = contexts
    scores = network.key(p) @ network.key(h).T
    m_p = network.remember(torch.cat([p, scores.softmax(1) @ h, p], -1)[None], a.mask)[0]
    m_h = network.remember(torch.cat([h, scores.T.softmax(1) @ p, h], -1)[None], b.mask)[0]
    s = (m_h @ network.pool_b.score.weight[0]).softmax(0) @ m_h
    for actual in network.reason(a, b)[0][0]:
        x = (m_p @ network.query(s)).softmax(0) @ m_p
        expected = network.classify(torch.cat([s, x, (s - x).abs(), s * x])).log_softmax(0)
        torch.testing.assert_close(actual, expected)
        s = network.update(x, s)
