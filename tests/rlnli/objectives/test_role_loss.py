from itertools import product

import pytest
import torch

from rlnli.data.roles import tag_set
from rlnli.objectives.roles import IGNORED, log_valid_mass, role_loss

TAGS = tag_set(["ARG0"])


def is_valid(path):
    tags = [TAGS[tag] for tag in path]
    pairs = zip(["O", *tags], tags, strict=False)
    return all(tag[0] != "I" or before[2:] == tag[2:] for before, tag in pairs)


def score(scores, path):
    return scores[range(len(path)), list(path)].sum()


def by_enumeration(scores, length):
    paths = filter(is_valid, product(range(len(TAGS)), repeat=length))
    return torch.stack([score(scores, path) for path in paths]).logsumexp(dim=0)


@pytest.mark.parametrize("whole_sequences", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_the_loss_and_its_gradient_equal_a_sum_over_every_sequence(seed, whole_sequences):
    torch.manual_seed(seed)
    logits = (3 * torch.randn(3, 4, len(TAGS), dtype=torch.float64)).requires_grad_()
    scores, gold = logits.log_softmax(dim=-1), [[3, 4, 1, 0], [1], [0, 1, 2]]
    tags = torch.tensor([path + [IGNORED] * (4 - len(path)) for path in gold])
    loss = role_loss(
        scores,
        torch.zeros(3, 4),
        tags=tags,
        is_predicate=tags == 1,
        mask=tags != IGNORED,
        whole_sequences=whole_sequences,
        batch_size=2,
    ).curves["tag_loss"]
    expected = sum(
        whole_sequences * by_enumeration(own, len(path)) - score(own, path)
        for own, path in zip(scores, gold, strict=True)
    )
    torch.testing.assert_close(loss, expected / 2)
    gradients = [torch.autograd.grad(x, logits, retain_graph=True) for x in (loss, expected / 2)]
    torch.testing.assert_close(*gradients)


def test_certainty_of_invalid_tags_stays_finite():
    logits = torch.zeros(1, 256, len(TAGS), requires_grad=True)
    scores = (logits + 200 * (torch.arange(len(TAGS)) == TAGS.index("I-V"))).log_softmax(dim=-1)
    mass = log_valid_mass(scores, torch.ones(1, 256, dtype=torch.bool))
    assert mass.isfinite().all()
    assert torch.autograd.grad(mass.sum(), logits)[0].isfinite().all()
