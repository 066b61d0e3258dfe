import itertools

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from rlnli.layers.pointer import FLOOR, DynamicPointer, best_spans
from rlnli.models.config import build_config
from rlnli.objectives.spans import span_loss
from rlnli.training.assembly import assemble
from tests.helpers import TINY, batch_of, make_splits
from tests.span_helpers import toy_questions

PAIRS = [
    ("The owl hunts in the dark wood. It is late.", "Who hunts?"),
    ("owl", "Where is it, and who hunts there?"),
    ("It is late. The fox hunts in a barn", ""),
]
SWITCHES = [
    {},
    {"model.attention": "first-level"},
    {"model.attention": "none"},
    {"model.attention": "none", "model.bidirectional": False},
    {"model.scorer": "mlp"},
    {"model.iterations": 1},
    {"model.pool_size": 3},
]


def build(more=None, preset=None):
    data = toy_questions(4)
    config = build_config("dcn", preset, {} if preset else TINY, more or {})
    torch.manual_seed(0)
    blueprint, network, *_ = assemble("dcn", config, make_splits(data, data, "span"), None)
    return blueprint, network.eval()


def test_the_paper_preset_has_the_papers_size():
    _, network = build(preset="paper")
    second_biases = sum(own.numel() for n, own in network.named_parameters() if "bias_hh" in n)
    assert network.count_parameters() - second_biases == 8_069_432
    assert sum(own.numel() for own in network.pointer.scorers[0].parameters()) == 2_772_816


def test_the_encoder_follows_the_equations():
    blueprint, network = build({"model.bidirectional": False})
    document, question = network.embedder.pair(batch_of(blueprint, PAIRS[:1]))
    d, q = (
        torch.cat([network.encode(text.tokens, text.mask)[0], sentinel[None]])
        for text, sentinel in zip((document, question), network.sentinels, strict=True)
    )
    q = network.project(q).tanh()
    affinity = d @ q.T
    summaries = affinity.softmax(dim=0).T @ d
    context = affinity.softmax(dim=1) @ torch.cat([q, summaries], dim=1)
    expected = network.fuse(torch.cat([d, context], dim=1)[None, :-1], document.mask)
    torch.testing.assert_close(network.states(document, question), expected)


def test_without_attention_one_lstm_reads_the_question_and_then_the_document():
    blueprint, network = build(SWITCHES[3])
    document, question = network.embedder.pair(batch_of(blueprint, PAIRS[:1]))
    both = network.encode(torch.cat([question.tokens, document.tokens], dim=1), None)
    expected = network.fuse(both[:, question.mask.shape[1] :], document.mask)
    torch.testing.assert_close(network.states(document, question), expected)


def plain_pointer(pointer, states, iterations, pool_size):
    def maxout(values):
        return values.view(pool_size, -1).max(dim=0).values

    def scores(scorer, guess):
        r = (scorer.guess.weight @ guess).tanh()
        weight = torch.cat([scorer.of_token.weight, scorer.of_guess.weight], dim=1)
        firsts = [maxout(weight @ torch.cat([u, r]) + scorer.of_token.bias) for u in states]
        return torch.cat(
            [maxout(scorer.last(torch.cat([m, maxout(scorer.second(m))]))) for m in firsts]
        )

    memory, start, end, trace = None, 0, 0, []
    for iteration in range(iterations):
        memory = pointer.cell(torch.cat([states[start], states[end]]), memory)
        alpha = scores(pointer.scorers[0], torch.cat([memory[0], states[start], states[end]]))
        beta = scores(
            pointer.scorers[1], torch.cat([memory[0], states[alpha.argmax()], states[end]])
        )
        trace.append(torch.stack([alpha, beta]))
        if iteration and (alpha.argmax(), beta.argmax()) == (start, end):
            break
        start, end = alpha.argmax(), beta.argmax()
    return torch.stack(trace)


def test_the_pointer_matches_a_loop_over_rows_and_tokens_in_scores_loss_and_gradients():
    torch.manual_seed(0)
    pointer = DynamicPointer(hidden=4, pool_size=3, highway=True)
    for scorer in pointer.scorers:  # Guesses must matter, or every row stops at once.
        scorer.of_guess.weight.data *= 8
    lengths = torch.randint(1, 9, (24,))
    mask = torch.arange(8) < lengths[:, None]
    states = (3 * torch.randn(24, 8, 8)).masked_fill(~mask[..., None], 100.0).requires_grad_()
    gold = (torch.rand(24, 2) * lengths[:, None]).long()
    scores, ran = pointer(states, mask, 4, stop=True)
    assert set(ran.sum(dim=1).tolist()) == {2, 3, 4}
    expected_loss = 0
    for row, length in enumerate(lengths):
        expected = plain_pointer(pointer, states[row, :length], 4, 3)
        torch.testing.assert_close(scores[row, ran[row], :, :length], expected)
        assert not scores[row, ran[row]].softmax(dim=-1)[..., length:].any()
        expected_loss -= expected.log_softmax(dim=-1)[:, [0, 1], gold[row]].sum() / 24
    loss = span_loss(scores, ran, gold).to_minimise
    torch.testing.assert_close(loss, expected_loss)
    inputs = [states, *pointer.parameters()]
    torch.testing.assert_close(
        torch.autograd.grad(loss, inputs), torch.autograd.grad(expected_loss, inputs)
    )


@pytest.mark.parametrize("switch", SWITCHES)
def test_a_row_does_not_depend_on_its_batch_and_every_weight_gets_a_gradient(switch):
    blueprint, network = build(switch)
    scores, ran = network(batch_of(blueprint, PAIRS))
    for row, pair in enumerate(PAIRS):
        alone, ran_alone = network(batch_of(blueprint, [pair]))
        assert torch.equal(ran[row], ran_alone[0])
        torch.testing.assert_close(scores[row, ..., : alone.shape[-1]], alone[0])
    span_loss(scores, ran, torch.zeros(3, 2, dtype=torch.int64)).to_minimise.backward()
    assert [name for name, own in network.named_parameters() if own.grad is None] == []


def test_all_iterations_can_train_while_prediction_still_stops():
    blueprint, network = build({"model.train_all_iterations": True})
    batch = batch_of(blueprint, PAIRS)
    assert network.train()(batch).ran.all() and not network.eval()(batch).ran.all()


def test_it_trains_in_bfloat16():
    blueprint, network = build()
    with torch.backends.mkldnn.flags(enabled=False), torch.autocast("cpu", torch.bfloat16):
        scores, ran = network.train()(batch_of(blueprint, PAIRS))
        loss = span_loss(scores, ran, torch.zeros(3, 2, dtype=torch.int64)).to_minimise
        loss.backward()
    assert loss.dtype == torch.float32 and loss.isfinite()


def test_the_start_never_follows_the_end_and_padding_is_never_chosen():
    scores = torch.tensor([[[0, 1, 5, FLOOR], [4, 0, 2, FLOOR]]])
    assert [best_spans(scores, most)[0].tolist() for most in (None, 2)] == [[[2, 2]]] * 2


@settings(max_examples=40)
@given(st.integers(0, 999), st.integers(1, 7), st.sampled_from([None, 1, 3, 50]))
def test_the_best_span_is_the_best_of_all(seed, length, longest):
    scores = np.random.default_rng(seed).normal(size=(2, length))
    spans = itertools.combinations_with_replacement(range(length), 2)
    allowed = [(s, e) for s, e in spans if e - s < (longest or length)]
    best = max(allowed, key=lambda span: scores[0, span[0]] + scores[1, span[1]])
    found, total = best_spans(torch.tensor(scores)[None], longest)
    assert tuple(found[0].tolist()) == best
    assert total.item() == pytest.approx(scores[0, best[0]] + scores[1, best[1]])
