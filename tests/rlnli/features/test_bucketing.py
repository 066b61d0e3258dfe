import numpy as np
import pytest

from rlnli.features.bucketing import equal_token_batches, prediction_batches


@pytest.mark.parametrize("seed", range(5))
def test_batches_share_the_tokens_evenly_and_epochs_have_equally_many(seed):
    lengths = np.random.default_rng(seed).geometric(0.1, size=500)
    epochs = [equal_token_batches(lengths, batch_size=8, seed=seed, epoch=n) for n in range(2)]
    assert len(epochs[0]) == len(epochs[1])
    assert np.concatenate(epochs[0]).tolist() != np.concatenate(epochs[1]).tolist()
    for batches in epochs:
        assert sorted(np.concatenate(batches)) == list(range(500))
        gaps = sorted(abs(lengths[rows].sum() - 8 * lengths.mean()) for rows in batches)
        assert gaps[-2] <= lengths.max()  # The last batch takes what is left.


@pytest.mark.parametrize("seed", range(5))
def test_one_batch_of_unlike_texts_is_cut_into_parts_of_equal_work(seed):
    lengths = np.random.default_rng(seed).integers(5, 60, size=(1, 32))
    short, long = (lengths[0, rows] for rows in prediction_batches(lengths, 64, 1024))
    assert sorted([*short, *long]) == sorted(lengths[0]) and short.max() <= long.min()
    assert abs(short.sum() - long.sum()) <= lengths.max()
