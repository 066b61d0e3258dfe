from itertools import permutations
from statistics import fmean

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlnli import InputError
from rlnli.metrics.labels import classification_report
from rlnli.metrics.names import headline, label_metrics
from rlnli.metrics.rankings import average_precision, question_numbers, reciprocal_rank


def over_every_order(candidates):
    """Sort every order of the file by score alone, and average what each gives."""
    precisions, reciprocals = [], []
    for order in permutations(candidates):
        ranked = sorted(order, key=lambda candidate: -candidate[0])
        ranks = [rank for rank, (_, right) in enumerate(ranked, start=1) if right]
        precisions.append(fmean([n / rank for n, rank in enumerate(ranks, start=1)] or [0]))
        reciprocals.append(1 / ranks[0] if ranks else 0)
    return fmean(precisions), fmean(reciprocals)


def report(task, rows, rule="answerable"):
    questions, scores, gold = map(np.array, zip(*rows, strict=True))
    probabilities, votes = np.stack([1 - scores, scores], axis=1), np.eye(2, dtype=int)[gold]
    asked = questions if task == "ranking" else None
    return classification_report(
        probabilities, gold, votes, binary=task != "nli", questions=asked, rule=rule
    ).metrics


@given(st.lists(st.tuples(st.sampled_from([0, 0.5, 0.9]), st.booleans()), min_size=1, max_size=6))
def test_ties_count_as_the_mean_over_their_orders(candidates):
    scores, right = map(np.array, zip(*candidates, strict=True))
    found = average_precision(scores, right), reciprocal_rank(scores, right)
    assert found == pytest.approx(over_every_order(candidates))


# Question 7 has its right answers second and third, and its best row has no label. Question 2 has
# only a right answer, 4 only a wrong one, and 9 no label at all.
ROWS = [(7, 0.6, 1), (2, 0.1, 1), (7, 0.9, -1), (4, 0.7, 0), (7, 0.8, 0), (9, 0.5, -1), (7, 0.2, 1)]


@pytest.mark.parametrize(
    ("rule", "precisions", "reciprocals"),
    [
        ("answerable", [7 / 12, 1], [1 / 2, 1]),
        ("clean", [7 / 12], [1 / 2]),
        ("all", [7 / 12, 1, 0], [1 / 2, 1, 0]),
    ],
)
def test_each_rule_keeps_its_questions_and_counts_the_rest(rule, precisions, reciprocals):
    metrics = report("ranking", ROWS, rule)
    assert (metrics["map"], metrics["mrr"]) == pytest.approx(
        (fmean(precisions), fmean(reciprocals))
    )
    assert metrics["questions"] == len(precisions) == 4 - metrics["questions_skipped"]


def test_no_question_to_score_is_an_error():
    with pytest.raises(InputError, match="No question has a right and a wrong answer"):
        report("ranking", [(0, 0.3, 1), (1, 0.3, 0)], "clean")


def test_f1_is_that_of_the_positive_label():
    # One of three predicted positives is right, and one of three true ones is found.
    assert report("paraphrase", ROWS)["f1"] == pytest.approx(1 / 3)
    assert report("paraphrase", [(0, 0.1, 0)])["f1"] == 0


@pytest.mark.parametrize(
    ("task", "line"),
    [
        ("nli", "accuracy 0.2000, macro-F1 0.1667"),
        ("paraphrase", "accuracy 0.2000, F1 0.3333"),
        ("ranking", "MAP 0.7917, MRR 0.7500"),
    ],
)
def test_each_task_has_its_headline_and_a_curve_for_each_score(task, line):
    metrics = report(task, ROWS)
    assert headline(metrics) == line
    names = label_metrics(binary=task != "nli", ranks=task == "ranking")
    assert {*names} == {k for k, v in metrics.items() if isinstance(v, float)}


def test_a_question_is_one_first_text_within_one_group():
    table = pa.table({"text_a": list("ababa"), "group": ["x", "x", "y", "x", None]})
    assert question_numbers(table).tolist() == [0, 1, 2, 1, 3]
    assert question_numbers(table.drop_columns("group")).tolist() == [0, 1, 0, 1, 0]
