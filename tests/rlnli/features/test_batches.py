import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st
from nltk.stem import PorterStemmer

from rlnli.features.batches import Featurizer
from rlnli.features.bucketing import epoch_batches
from rlnli.features.columns import TokenColumns
from rlnli.features.vocabulary import Vocabulary
from tests.helpers import batch_of

VOCABULARY = Vocabulary(["dog"], characters=list("dgo"))
TEXTS = st.lists(st.sampled_from(["dog", "Dog", "dogs", "florpish", "zib"]), max_size=6)


class Blueprint:
    def featurizer(self):
        return Featurizer(VOCABULARY, max_length=4, characters=True, match=True)


@given(st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=4))
def test_a_batch_equals_a_loop_over_words(pairs):
    batch = batch_of(Blueprint(), [(" ".join(a), " ".join(b)) for a, b in pairs])
    for row, (a, b) in enumerate(pairs):
        for text, own, other in ((batch.a, a[:4], b[:4]), (batch.b, b[:4], a[:4])):
            assert text["mask"][row].sum() == len(own)
            assert not text["match"][row, len(own) :].any()
            for n, word in enumerate(own):
                forms = (str, str.lower, PorterStemmer().stem)
                assert text["match"][row, n].tolist() == [f(word) in map(f, other) for f in forms]
                assert text["words"][row, n] == VOCABULARY.word_row(word)
                spelling = text["spellings"][text["spelling_rows"][row, n]]
                assert spelling[spelling > 0].tolist() == ["dgo".find(c) + 2 for c in word]


@given(st.integers(1, 700), st.integers(1, 9))
def test_an_epoch_holds_each_row_once_in_full_batches(n, batch_size):
    lengths = np.random.default_rng(n).integers(1, 30, (2, n))
    batches = epoch_batches(np.arange(n), lengths, batch_size=batch_size, seed=0, epoch=0)
    assert sorted(np.concatenate(batches)) == list(range(n))
    assert len(batches) == -(-n // batch_size)


def test_batches_have_little_padding_and_follow_seed_and_epoch():
    lengths = np.random.default_rng(0).integers(5, 30, (2, 8000))

    def plan(seed, epoch):
        return epoch_batches(np.arange(8000), lengths, batch_size=32, seed=seed, epoch=epoch)

    padded = sum(len(rows) * lengths[:, rows].max(axis=1).sum() for rows in plan(0, 0))
    assert padded < 1.15 * lengths.sum()
    orders = [np.concatenate(plan(*key)).tolist() for key in [(0, 0), (0, 0), (0, 1), (1, 0)]]
    assert orders[0] == orders[1] != orders[2] != orders[3]


def test_tokens_that_are_indexed_in_several_passes_keep_their_places(monkeypatch):
    monkeypatch.setattr("rlnli.features.columns._TOKENS_PER_PASS", 2)
    column = TokenColumns(pa.table({"tokens": [["a", "b", "a"], [], ["c", "b"]]}), "tokens")
    assert [column.values[index] for index in column.indices] == list("abacb")
