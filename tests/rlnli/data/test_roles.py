import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlnli.data.roles import richest, spans_of, tags_of
from rlnli.metrics.labels import role_metrics
from tests.helpers import span


@given(
    st.lists(st.tuples(st.sampled_from(["ARG0", "C-ARG0"]), st.integers(0, 1), st.integers(1, 3)))
)
def test_spans_survive_becoming_tags(pieces):
    spans, end = [], 0
    for role, gap, width in pieces:
        spans.append(span(role, end + gap, end := end + gap + width))
    assert spans_of(tags_of(spans, end + 1)) == spans


def test_the_richest_frame_covers_most_tokens_and_ties_go_left():
    left, right = [span("V", 0, 1), span("ARG1", 1, 2)], [span("ARG0", 1, 2), span("V", 2, 3)]
    assert richest([], 2) == ["O", "O"]
    assert richest([right, left], 3) == ["B-V", "B-ARG1", "O"]
    assert richest([left, [span("ARG0", 0, 2), span("V", 2, 3)]], 3) == ["B-ARG0", "I-ARG0", "B-V"]


def test_a_span_counts_only_with_its_predicate_role_and_both_ends():
    gold = [[[span("ARG0", 0, 2), span("V", 2, 3), span("ARG1", 3, 5)]], [[span("V", 0, 1)]]]
    given = [
        [[span("ARG0", 0, 2), span("V", 2, 4), span("ARG1", 4, 5)]],
        [[span("V", 0, 1), span("ARG1", 3, 5)]],
    ]
    detected = [[[span("ARG0", 0, 2), span("V", 3, 4)], gold[0][0]], []]
    assert role_metrics(gold, given, detected) == pytest.approx(
        {"n": 2, "precision": 1 / 3, "recall": 1 / 2, "f1": 0.4}
        | {"f1_detected": 0.8, "predicate_f1": 0.5}
    )
