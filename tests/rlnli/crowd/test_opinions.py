import numpy as np
import pytest
from scipy.special import softmax

from rlnli.crowd.opinion_fitting import Votes, find_traits, fit_opinions
from rlnli.crowd.opinions import UNKNOWN

NAMES = ["ann", "bo", "cy", "di"]


def simulated(seed, differ, n=1500):
    """Ann leans to the first label, and Bo follows a feature that the crowd's answer ignores."""
    chance = np.random.default_rng(seed)
    features, people = chance.normal(size=(n, 5)), chance.integers(4, size=n)
    crowd = np.c_[features[:, :2], np.zeros(n)]
    true = crowd.copy()
    true[:, 0] += differ * 2 * (people == 0)
    true[:, 1] += differ * 2 * (people == 1) * features[:, 4]
    labels = (true + chance.gumbel(size=true.shape)).argmax(axis=1)
    return features, crowd, people, labels, softmax(true, axis=1)


def fitted(differ, temperature=1.0):
    parts = [simulated(seed, differ) for seed in (0, 1)]
    traits = find_traits(parts[0][0], len(NAMES), 3)
    train, dev = (Votes(z, traits.of(h), who, labels) for h, z, who, labels, _ in parts)
    return fit_opinions(NAMES, traits, train, dev, temperature=temperature)


@pytest.mark.parametrize("temperature", [1.0, 2.5])
def test_it_recovers_what_each_person_would_say(temperature):
    opinions = fitted(1, temperature)
    features, crowd, people, _, true = simulated(2, 1)
    asked = opinions.people([NAMES[person].upper() for person in people])
    raw = opinions.answers(softmax(crowd * temperature, axis=1), features, np.arange(1500), asked)
    gaps = np.abs(softmax(np.log(raw) / temperature, axis=1) - true).max(axis=1)
    crowds = np.abs(softmax(crowd, axis=1) - true).max(axis=1)
    for person in (0, 1):
        assert gaps[people == person].mean() < crowds[people == person].mean() / 2


def test_people_who_do_not_differ_and_strangers_get_the_crowds_answer():
    features, crowd, *_ = simulated(2, 0, n=3)
    crowd = softmax(crowd, axis=1)
    for differ, names in ((0, ["ann", "bo", "cy"]), (1, ["ed", None, ""])):
        opinions = fitted(differ)
        people = opinions.people(names)
        assert (people == UNKNOWN).all() == bool(differ)
        assert opinions.answers(crowd, features, np.arange(3), people) == pytest.approx(crowd)
