"""The crowd model, against loops and against crowds whose truth is known."""

import numpy as np
import pytest
from scipy.special import softmax

from rlnli.crowd import consensus
from rlnli.crowd.annotators import Annotators
from rlnli.crowd.consensus import infer_consensus
from rlnli.crowd.mistakes import Mistakes
from rlnli.crowd.out_of_fold import out_of_fold, word_features
from rlnli.data.ballots import NAMELESS, Ballots
from rlnli.errors import InputError


def cast(rows, annotators, labels, n_labels):
    rows, annotators, labels = map(np.array, (rows, annotators, labels))
    names = [f"a{number}" for number in range(annotators.max() + 1)]
    return Ballots(names, rows, annotators, labels, np.ones_like(rows), rows.max() + 1, n_labels)


def crowd(skills, n_rows=600, n_votes=3, n_labels=3, seed=0):
    """An annotator knows the answer with the chance of their skill, and else guesses."""
    chance, skills = np.random.default_rng(seed), np.array(skills)
    truth = chance.integers(n_labels, size=n_rows)
    who = chance.random((n_rows, len(skills))).argsort(axis=1)[:, :n_votes].ravel()
    rows = np.repeat(np.arange(n_rows), n_votes)
    guesses = chance.integers(n_labels, size=len(rows))
    labels = np.where(chance.random(len(rows)) < skills[who], truth[rows], guesses)
    return cast(rows, who, labels, n_labels), truth


def accuracy(scores, truth):
    is_top = scores == scores.max(axis=1, keepdims=True)
    return (is_top[np.arange(len(truth)), truth] / is_top.sum(axis=1)).mean()


MIXED = [0, 0, 0, 0.5, 0.5, 0.7, 0.7, 0.9, 0.9, 0.9]


@pytest.mark.parametrize("seed", range(3))
def test_it_comes_near_to_one_who_knows_every_skill_and_is_as_sure_as_it_is_right(seed):
    ballots, truth = crowd(MIXED, 1500, seed=seed)
    skills = np.array(MIXED)[ballots.annotators]
    oracle = accuracy(ballots.tally(np.log(1 + 3 * skills / (1 - skills)) + 1e-9), truth)
    found = infer_consensus(ballots).probabilities
    assert accuracy(found, truth) > oracle - 0.02 > accuracy(ballots.tally(), truth) + 0.03
    assert found.max(axis=1).mean() == pytest.approx(accuracy(found, truth), abs=0.04)


def test_no_vote_vouches_for_itself():
    ballots, _ = crowd(MIXED, 30)
    mistakes, truth = Mistakes(ballots, ordered=False), softmax(ballots.tally(), axis=1)
    mistakes.likelihoods(truth, refit=True)
    mistakes._strengths = {"crowd": 5.0, "skill": 1e12, "own": 2.0}
    found = mistakes.likelihoods(truth, refit=False)
    plain = mistakes._plain_matrix(truth.T @ ballots.tally())
    every = list(zip(ballots.rows, ballots.annotators, ballots.labels, strict=True))
    for at, (row, annotator, label) in enumerate(every):
        of_crowd, own = 5 * plain, np.zeros((3, 3))
        for other, who, answer in every:
            of_crowd[:, answer] += truth[other] * (other != row)
            own[:, answer] += truth[other] * (other != row and who == annotator)
        own += 2 * of_crowd / of_crowd.sum(axis=1, keepdims=True)
        np.testing.assert_allclose(found[at], own[:, label] / own.sum(axis=1), rtol=1e-6)


def test_someone_who_swaps_two_labels_is_read_the_other_way_and_the_swap_is_shown():
    ballots, truth = crowd([0.7] * 4 + [1.0])
    swapped = np.where(ballots.annotators == 4, np.array([1, 0, 2])[ballots.labels], ballots.labels)
    found = infer_consensus(ballots := ballots._replace(labels=swapped))
    assert accuracy(found.probabilities[ballots.rows], truth[ballots.rows]) > 0.9
    cells = Annotators(ballots, found.evidence, ordered=False).confusions()
    (at,) = np.flatnonzero((cells.annotators == 4) & (cells.truths == 0) & (cells.answers == 1))
    assert cells.rates.low[at] > 0.7 > cells.usual[at]


def test_votes_that_err_together_count_for_less():
    ballots, truth = crowd([0.6] * 9, n_votes=9, n_labels=2)
    assert infer_consensus(ballots).dependence < 0.05
    chance = np.random.default_rng(1)
    is_wrong = chance.random(len(ballots.rows)) < chance.beta(0.7, 2.5, len(truth))[ballots.rows]
    found = infer_consensus(ballots._replace(labels=truth[ballots.rows] ^ is_wrong))
    softened, raw = found.probabilities.max(axis=1).mean(), found.evidence.max(axis=1).mean()
    right = accuracy(found.probabilities, truth)
    assert abs(softened - right) < 0.7 * abs(raw - right)


def test_lone_votes_are_returned_unless_something_checks_them():
    ballots, truth = crowd([0, 0.9, 0.9], n_votes=1)
    assert (infer_consensus(ballots).probabilities == ballots.tally()).all()
    known = np.where(np.arange(len(truth)) < 200, truth, -1)
    found = infer_consensus(ballots, known=known)
    assert (found.probabilities[:200] == np.eye(3)[truth[:200]]).all()
    assert accuracy(found.unaided[:200], truth[:200]) < 0.9
    confidence = found.probabilities.max(axis=1)[200:]
    is_guess = ballots.annotators[200:] == 0
    assert confidence[is_guess].mean() < 0.6 and confidence[~is_guess].mean() > 0.8


@pytest.mark.parametrize("n_votes", [1, 3])
def test_a_good_model_helps_and_a_useless_one_does_no_harm_however_sure_it_is(n_votes):
    ballots, truth = crowd([0.3, 0.6, 0.6, 0.8], 1000, n_votes)
    noise = np.random.default_rng(1).normal(size=(len(truth), 3))
    alone, useless, good = (
        accuracy(infer_consensus(ballots, opinions=opinions).probabilities, truth)
        for opinions in (None, softmax(9 * noise, 1), softmax(noise + 2 * np.eye(3)[truth], 1))
    )
    assert useless > alone - 0.02 and good > alone + 0.04


def test_on_a_scale_a_harsh_rater_is_corrected_and_near_misses_cost_less():
    chance = np.random.default_rng(0)
    truth = chance.integers(7, size=300)
    near = [truth + chance.integers(-1, 2, 300) * (chance.random(300) < 0.5) for _ in range(3)]
    wild = np.where(chance.random(300) < 0.65, truth, chance.integers(7, size=300))
    labels = np.clip(np.stack([*near, wild, truth - 1], axis=1), 0, 6)
    ballots = cast(np.repeat(np.arange(300), 5), np.tile(np.arange(5), 300), labels.ravel(), 7)
    found = infer_consensus(ballots, ordered=True)
    assert accuracy(found.probabilities, truth) > 0.93 > accuracy(ballots.tally(), truth)
    reliability = Annotators(ballots, found.evidence, ordered=True).reliability().mean
    assert reliability[3] < reliability[:3].min()


@pytest.mark.parametrize("ordered", [False, True])
def test_labels_keep_their_meaning_where_items_lie_between_them(ordered):
    chance = np.random.default_rng(0)
    ballots, _ = crowd([0] * 20, 1000, n_votes=4, n_labels=5)
    truth = chance.choice(5, 1000, p=[0.1, 0.15, 0.2, 0.25, 0.3])
    spreads = np.append([3] * 5, chance.uniform(0.2, 1.2, 15))
    noise = chance.normal(
        chance.normal(0, 0.35, 20)[ballots.annotators], spreads[ballots.annotators]
    )
    seen = (truth + chance.uniform(-0.5, 0.5, 1000))[ballots.rows] + noise
    ballots = ballots._replace(labels=np.clip(seen.round(), 0, 4).astype(int))
    found = infer_consensus(ballots, ordered=ordered).probabilities
    assert accuracy(found, truth) > accuracy(ballots.tally(), truth) + 0.02
    np.testing.assert_allclose(found.mean(axis=0), np.bincount(truth) / 1000, atol=0.06)


def test_reliability_is_kappa_and_one_bad_vote_is_not_the_worst():
    ballots, truth = crowd([0.9] * 6 + [0.6, 1.0], 3000)
    annotators, labels = ballots.annotators.copy(), ballots.labels.copy()
    labels[annotators == 7] = 0  # The commonest answer, whatever the item.
    annotators[0], labels[0] = 8, (truth[0] + 1) % 3
    ballots = cast(ballots.rows, annotators, labels, 3)
    found = Annotators(ballots, infer_consensus(ballots).evidence, ordered=False).reliability()
    np.testing.assert_allclose(found.mean[:8], [0.9] * 6 + [0.6, 0], atol=0.06)
    assert found.mean.argmin() == 7
    assert (found.high - found.low)[8] > 4 * (found.high - found.low)[:8].max()


@pytest.mark.parametrize("seed", range(3))
def test_one_bad_vote_is_not_the_worst_even_among_equals(seed):
    ballots, truth = crowd([0.85] * 6, seed=seed)
    annotators, labels = ballots.annotators.copy(), ballots.labels.copy()
    annotators[0], labels[0] = 6, (truth[0] + 1) % 3
    ballots = cast(ballots.rows, annotators, labels, 3)
    found = Annotators(ballots, infer_consensus(ballots).evidence, ordered=False).reliability()
    assert found.mean.argmin() != 6


def test_intervals_cover_about_as_often_as_they_say():
    skills = np.random.default_rng(0).beta(6, 3, 150)
    ballots, _ = crowd(skills, 1500)
    found = Annotators(ballots, infer_consensus(ballots).evidence, ordered=False).reliability()
    assert 0.8 < np.mean((found.low < skills) & (skills < found.high)) < 0.98


def test_nameless_votes_follow_their_majority_and_weigh_alike():
    ballots, _ = crowd([0.7] * 5, n_votes=5)
    votes = ballots.tally().astype(int)
    rows, labels = np.nonzero(votes)
    nameless = Ballots([], rows, np.full_like(rows, NAMELESS), labels, votes[rows, labels], 600, 3)
    found = infer_consensus(nameless)
    is_clear = votes.max(axis=1) > 2
    assert (found.probabilities.argmax(axis=1) == votes.argmax(axis=1))[is_clear].all()
    assert (Annotators(nameless, found.evidence, ordered=False).weights() == 1).all()


def test_too_many_votes_and_labels_are_refused(monkeypatch):
    monkeypatch.setattr(consensus, "MOST_CELLS", 100)
    with pytest.raises(InputError, match="too many"):
        infer_consensus(crowd(MIXED)[0])


def test_the_quick_model_learns_what_words_say_and_nothing_of_an_items_own_label():
    labels = np.random.default_rng(0).integers(2, size=200)
    targets, groups = np.eye(2)[np.tile(labels, 2)], np.tile(np.arange(200), 2)
    own = [[f"item{number}", "says"] for number in groups]
    telling = [
        [*words, ["no", "yes"][at]] for words, at in zip(own, targets.argmax(1), strict=True)
    ]
    for texts, (low, high) in [([own], (0.3, 0.62)), ([telling], (1, 1)), ([own, telling], (1, 1))]:
        opinions = out_of_fold(word_features(texts), targets, groups)
        assert low <= accuracy(opinions, targets.argmax(axis=1)) <= high
