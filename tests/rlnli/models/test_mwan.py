from itertools import product

import pytest
import torch

from rlnli import InputError
from rlnli.models import mwan
from rlnli.models.mwan import WAYS, Mwan, MwanSettings, Way
from rlnli.settings import EmbedderSettings
from tests.helpers import batch_of, build_model


@pytest.fixture
def states():
    torch.manual_seed(0)
    return torch.randn(2, 3, 16), torch.randn(2, 4, 16)


def one_score(way, p, q):
    if way.kind == "bilinear":
        return q @ way.of_q.weight @ p
    if way.kind == "concat":
        return way.v((way.of_q(q) + way.of_p(p)).tanh())[0]
    return way.v(way.of_q(q * p if way.kind == "dot" else q - p).tanh())[0]


@pytest.mark.parametrize("cells", [1, 2**24])
@pytest.mark.parametrize("kind", WAYS)
def test_the_broadcast_and_chunked_forms_equal_a_double_loop(states, monkeypatch, kind, cells):
    monkeypatch.setattr(mwan, "_CELLS_PER_CHUNK", cells)
    (p, q), way = states, Way(kind, 8)
    torch.nn.init.normal_(way.of_q.weight, std=0.3)
    scores = way(p, q)
    for row, t, j in product(range(2), range(3), range(4)):
        torch.testing.assert_close(scores[row, t, j], one_score(way, p[row, t], q[row, j]))


def test_minus_is_a_case_of_concat_and_the_dot_product_one_of_bilinear(states):
    (p, q), minus, concat = states, Way("minus", 8), Way("concat", 8)
    concat.load_state_dict(minus.state_dict() | {"of_p.weight": -minus.of_q.weight})
    torch.testing.assert_close(concat(p, q), minus(p, q))
    torch.testing.assert_close(Way("bilinear", 8)(p, q), p @ q.mT)


def test_each_way_averages_the_real_tokens_of_q(states):
    (p, q), (_, network) = states, build_model("mwan")
    q[..., 0] = 1
    read = network.readings(p, q, torch.arange(4) < torch.tensor([[1], [3]]))
    torch.testing.assert_close(read[..., 0], torch.ones(4, 2, 3))
    torch.testing.assert_close(read[:, 0], q[0, 0].expand(4, 3, 16))


def test_the_ways_shares_sum_to_one():
    shares = build_model("mwan")[1].shares(torch.randn(4, 2, 3, 16))
    torch.testing.assert_close(shares.sum(dim=0), torch.ones(2, 3))
    assert shares.std() > 0


@pytest.mark.parametrize("only", WAYS)
def test_a_way_that_is_off_has_no_weights(only):
    _, network = build_model("mwan", {f"model.{way}": way == only for way in WAYS})
    assert list(network.ways) == [only] and network.mix is None
    assert (network.shares(torch.randn(1, 2, 3, 16)) == 1).all()


def test_some_way_must_be_on():
    settings = MwanSettings(**dict.fromkeys(WAYS, False))
    with pytest.raises(InputError, match="at least one"):
        Mwan.check(settings, EmbedderSettings(), has_encoder=False)


def test_it_is_not_symmetric():
    blueprint, network = build_model("mwan")
    one, other = network(
        batch_of(blueprint, [("The dog runs", "A cat"), ("A cat", "The dog runs")])
    )
    assert not torch.allclose(one, other)


def test_the_paper_preset_follows_the_papers_equations():
    blueprint, network = build_model("mwan", {"model.hidden": 4}, preset="paper")
    a, b = network.embedder.pair(batch_of(blueprint, [("The big dog runs", "A cat moves")]))
    q, p = (network.encode(text.tokens, text.mask) for text in (a, b))
    inside, by_way = network.inside[0], []
    for way in network.ways.values():
        x = torch.cat([way(p, q).softmax(-1) @ q, p], dim=-1)
        by_way.append(inside.gru(inside.gate(x).sigmoid() * x, b.mask)[0])
    ways = torch.stack(by_way, dim=1)  # (m, 4, 2d)
    mixed = torch.stack([network.mix(own).softmax(0) @ own for own in ways])
    out = network.aggregate(mixed[None], b.mask)[0]
    of_q = network.pool_q(q[0]).softmax(0) @ q[0]
    pooled = network.pool_p(out, of_q).softmax(0) @ out
    expected = network.classify(network.summarise(pooled).relu())
    torch.testing.assert_close(network.score(a, b)[0], expected)
