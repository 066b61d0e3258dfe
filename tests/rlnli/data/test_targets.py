import numpy as np
import pyarrow as pa
import pytest
import torch

from rlnli.data.targets import capped, training_targets
from rlnli.objectives.pair import pair_loss
from rlnli.settings import ObjectiveSettings

ROWS = pa.table({"label": [0, -1, 1, -1], "votes": [[4, 1], [2, 2], [0, 0], [0, 0]]})


def targets(rows=ROWS, **settings):
    return training_targets(rows, ObjectiveSettings(**settings), seed=0)


@pytest.mark.parametrize(
    ("settings", "rows"),
    [
        ({}, [0, 2]),
        ({"reward": "agreement"}, [0, 2]),
        ({"target": "votes"}, [0, 1, 2]),
        ({"reward": "brier"}, [0, 1, 2]),
    ],
)
def test_tied_rows_train_when_the_target_is_the_votes(settings, rows):
    assert targets(**settings).rows.tolist() == rows


def test_at_full_weighting_the_loss_is_the_mean_over_all_votes():
    settings = ObjectiveSettings(target="votes", vote_weighting=1)
    own, log_p = training_targets(ROWS, settings, 0), torch.randn(3, 2).log_softmax(-1)
    gold, shares, weights = (torch.tensor(part[:3]) for part in (own.gold, own.shares, own.weights))
    actual = pair_loss(log_p, gold=gold, vote_shares=shares, weights=weights, settings=settings)
    each = [log_p[row, label] for (row, label), n in np.ndenumerate(own.votes) for _ in range(n)]
    assert actual.to_minimise.item() == pytest.approx(-np.mean(each))


def test_a_cap_draws_without_replacement_and_a_higher_one_only_adds():
    votes = np.array([[3, 1, 1]] * 4000 + [[0, 1, 0], [0, 0, 0]])
    two, three = capped(votes, 2, seed=1), capped(votes, 3, seed=1)
    assert two.sum(axis=1).tolist() == [2] * 4000 + [1, 0]
    assert (two <= three).all() and (three <= votes).all()
    assert np.mean(two[:, 0] == 2) == pytest.approx(3 / 5 * 2 / 4, abs=0.02)
    assert (capped(votes, 9, seed=1) == votes).all() and (capped(votes, 2, seed=2) != two).any()


def test_under_a_cap_the_kept_votes_elect_the_gold_label():
    own = targets(pa.table({"label": [0] * 50, "votes": [[3, 2]] * 50}), max_votes=1)
    assert own.gold.tolist() == own.votes.argmax(axis=1).tolist() and own.gold.any()


def test_a_teacher_counts_as_votes_but_is_kept_apart_from_them():
    taught = ROWS.append_column("model_votes", pa.array([[0.5, 0.5]] * 3 + [[0.1, 0.9]]))
    own = targets(taught, target="votes", teacher_votes=2)
    np.testing.assert_allclose(own.shares[[0, 3]], [[5 / 7, 2 / 7], [0.1, 0.9]])
    assert own.rows.tolist() == [0, 1, 2, 3] and own.votes[3].tolist() == [0, 0]
    assert targets(taught, target="gold").rows.tolist() == [0, 2]
