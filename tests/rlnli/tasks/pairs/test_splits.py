import pytest
from datasets import ClassLabel, Dataset

import rlnli
from rlnli import InputError
from rlnli.data.tokenizer import MAX_TEXT_CHARACTERS
from tests.helpers import LABELS, make_splits, toy_pairs


def plain(labels, **columns):
    premises = [f"Premise {n // 3}." for n in range(len(labels))]
    hypotheses = [f"Hypothesis {n}." for n in range(len(labels))]
    return Dataset.from_dict(
        {"premise": premises, "hypothesis": hypotheses, "label": labels} | columns
    )


def with_votes(votes):
    return rlnli.prepare(toy_pairs(3))["train"].map(lambda _: {"votes": votes})


def test_without_dev_whole_premises_are_held_out():
    splits = make_splits(plain(["yes", "no", "-"] * 50), None)
    assert splits.labels == ["no", "yes"]
    assert (len(splits.train), len(splits.dev)) == (135, 15)
    assert not set(splits.train["text_a"].to_pylist()) & set(splits.dev["text_a"].to_pylist())


def test_huge_groups_are_not_held_out_whole():
    splits = make_splits(plain(["a", "b"] * 30, group=list("xyz") * 20), None)
    assert (len(splits.train), len(splits.dev)) == (54, 6)


def test_nan_is_no_label():
    data = plain([0.0, 1.0, float("nan")])
    assert make_splits(data, data).train["label"].to_pylist() == [0, 1, -1]


def test_dev_labels_are_matched_by_name():
    dev = plain([0, 2, -1]).cast_column("label", ClassLabel(names=LABELS[::-1]))
    assert make_splits(toy_pairs(), dev).dev["label"].to_pylist() == [2, 0, -1]


def test_a_filtered_or_shuffled_data_set_gives_the_rows_that_it_shows():
    data = toy_pairs().select([4, 2, 0])
    assert make_splits(data, data).train["label"].to_pylist() == [1, 2, 0]


@pytest.mark.parametrize(
    ("train", "dev", "message"),
    [
        (plain(["a", "b"]), plain(["a", "c"]), "dev, row 2: unknown label 'c'"),
        (plain(["a", "b"], votes=[[1, 0], [0, 1]]), None, "could be labels or counts"),
        (with_votes([1, 2]), None, "3 whole counts"),
        (with_votes([1, -2, 0]), None, "3 whole counts"),
        (
            plain(["a", "b"], hypothesis=["x", "y" * (MAX_TEXT_CHARACTERS + 1)]),
            None,
            "train, row 2",
        ),
        (plain(["a", "a"]), None, "two labels or more"),
        ([{"label": 1}], None, "no column for the first text"),
    ],
)
def test_unusable_data_is_refused(train, dev, message):
    with pytest.raises(InputError, match=message):
        make_splits(train, dev)


@pytest.mark.parametrize(
    "labels",
    [[1, 0], [True, False], [1.0, 0.0], ["Yes", "no"], ["paraphrase", "not_paraphrase"]],
)
def test_the_positive_label_is_index_1(labels):
    splits = make_splits(plain(labels), plain(labels[::-1]), "paraphrase")
    assert (splits.task, splits.labels) == ("paraphrase", ["not_paraphrase", "paraphrase"])
    assert (splits.train["label"].to_pylist(), splits.dev["label"].to_pylist()) == ([1, 0], [0, 1])


def test_votes_follow_labels_that_came_positive_first():
    data = plain([0, 1], votes=[[3, 1], [0, 2]])
    data = data.cast_column("label", ClassLabel(names=["relevant", "irrelevant"]))
    train = make_splits(data, data, "ranking").train
    assert (train["label"].to_pylist(), train["votes"].to_pylist()) == ([1, 0], [[1, 3], [2, 0]])


def test_a_question_is_held_out_whole_even_if_it_is_huge():
    data = plain([1, 0, 0] * 40).map(lambda _, n: {"premise": f"Q{n % 4}"}, with_indices=True)
    splits = make_splits(data, None, "ranking")
    assert (len(splits.train), len(splits.dev)) == (90, 30)
    assert len(set(splits.dev["text_a"].to_pylist())) == 1


def test_dev_gets_a_right_answer_however_rare_they_are():
    splits = make_splits(plain([1, 0, 0] * 2 + [0] * 294), None, "ranking")
    assert sum(splits.dev["label"].to_pylist()) == 1


@pytest.mark.parametrize(
    ("task", "train", "dev", "message"),
    [
        ("ranking", ["a", "b"], [0, 1], "train, row 1: unknown label 'a'.*0 and 1 stand for them"),
        ("paraphrase", [0, 1, 2], [0, 1], "train, row 3: unknown label '2'"),
        ("ranking", [0, 1], [0, 0], "dev has too few questions with a right answer"),
        ("rank", [0, 1], [0, 1], "Did you mean 'ranking'"),
    ],
)
def test_data_that_does_not_fit_its_task_is_refused(task, train, dev, message):
    with pytest.raises(InputError, match=message):
        make_splits(plain(train), plain(dev), task)


def test_a_corpuss_splits_are_matched_to_the_runs_labels_by_name():
    train = rlnli.prepare(toy_pairs(3))["train"]
    backwards = plain([0, 1, 2], votes=[[3, 1, 0], [0, 2, 0], [0, 0, 1]])
    dev = rlnli.prepare(backwards.cast_column("label", ClassLabel(names=LABELS[::-1])))["train"]
    table = make_splits(train, dev).dev
    assert table["label"].to_pylist() == [2, 1, 0]
    assert table["votes"].to_pylist() == [[0, 1, 3], [0, 2, 0], [1, 0, 0]]
    with pytest.raises(InputError, match="train has the unknown label 'entailment'"):
        make_splits(train, None, "ranking")
