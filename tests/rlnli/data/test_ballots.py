import numpy as np
import pytest

import rlnli
from rlnli.data.ballots import ballots_of, without_annotators
from rlnli.data.targets import capped
from tests.helpers import make_splits

PEOPLE = ["ann", "bo", "cy"]


def voted(*rows, **keywords):
    """Each row is a string of the three people's votes, and then of any gold label."""
    columns = [*PEOPLE, "label"]
    table = [
        {"text": f"Text {n}", **dict(zip(columns, row, strict=False))} for n, row in enumerate(rows)
    ]
    return rlnli.prepare(table, votes=PEOPLE, **keywords)


def test_dev_keeps_who_voted_even_if_its_labels_are_in_another_order():
    train, dev = (voted("abc", "ccb", labels=list(order))["train"] for order in ("abc", "cab"))
    splits = make_splits(train, dev)
    assert splits.dev["annotator_votes"].to_pylist() == splits.train["annotator_votes"].to_pylist()
    assert ballots_of(splits.dev).labels.tolist() == [0, 1, 2, 2, 2, 1]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["aab", "abb", "cab"], [-1, 1, -1]),  # Elected, so they are elected again.
        (["aaba", "abba", "cabc"], [0, 0, 2]),  # An expert's, since the votes are against one.
        (["aab", "abba", "cab"], [-1, 0, -1]),  # Some of each.
    ],
)
def test_a_label_falls_with_its_voter_unless_it_came_from_elsewhere(rows, expected):
    left = without_annotators(voted(*rows).tables["train"], ["Ann"])
    assert left["label"].to_pylist() == expected
    assert left["votes"].to_pylist() == [[1, 1, 0], [0, 2, 0], [1, 1, 0]]
    assert ballots_of(left).names == ["bo", "cy"]


def test_on_a_scale_what_is_left_is_what_prepare_makes_without_them():
    whole, rest = (voted(*rows, scale="ordinal") for rows in (["331", "123"], [" 31", " 23"]))
    left = without_annotators(whole.tables["train"], ["ann"], (1, 2, 3))
    assert left.to_pylist() == rest.tables["train"].to_pylist()


def test_a_cap_on_votes_keeps_ballots_that_were_cast_and_a_higher_one_keeps_those_too():
    ballots, before = ballots_of(voted(*["aab", "bbb", "abc"] * 5).tables["train"]), set()
    for most in (1, 2, 3):
        votes = capped(ballots.tally().astype(int), most, seed=3)
        cut = ballots.cut_to(votes, seed=3)
        np.testing.assert_array_equal(cut.tally(), votes)
        kept = set(zip(cut.rows, cut.annotators, cut.labels, strict=True))
        assert before < kept
        before = kept
    assert before == set(zip(ballots.rows, ballots.annotators, ballots.labels, strict=True))
