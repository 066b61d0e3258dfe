import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.metrics.agreement import AnnotationTask

from rlnli.metrics.agreement import krippendorff_alpha


@given(st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=5), min_size=1, max_size=8))
def test_alpha_equals_nltks(items):
    alpha = krippendorff_alpha(np.array([np.bincount(own, minlength=3) for own in items]))
    if len({label for own in items if len(own) > 1 for label in own}) < 2:
        assert alpha is None
        return
    data = [(who, n, label) for n, own in enumerate(items) for who, label in enumerate(own)]
    assert alpha == pytest.approx(AnnotationTask(data).alpha())
