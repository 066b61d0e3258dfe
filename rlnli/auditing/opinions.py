"""A model's probabilities for each item, which must owe nothing to that item's votes."""

import logging

import numpy as np
import pyarrow as pa

from rlnli.corpus.corpus import Corpus
from rlnli.crowd.out_of_fold import FOLDS, Block, out_of_fold, word_features
from rlnli.data.label_space import list_labels
from rlnli.data.records import per_text
from rlnli.data.rows.labels import LabelRules
from rlnli.data.rows.options import ReadOptions
from rlnli.errors import InputError
from rlnli.saved.seen import current_digests, pair_digests
from rlnli.support.progress import progress_bar
from rlnli.support.wording import option
from rlnli.tasks.pairs.chunks import pair_chunks
from rlnli.tasks.pairs.matching import label_task, match_labels, renames_of
from rlnli.tasks.pairs.predictor import Predictor
from rlnli.tasks.source import Source

logger = logging.getLogger(__name__)

_FEWEST_TEXTS, _TEXTS_AT_ONCE = 10 * FOLDS, 256


def given_opinions(model: Predictor, corpus: Corpus, rules: LabelRules) -> np.ndarray:
    """Return ``(n_rows, n_labels)`` over all splits, with NaN where it was trained on the item."""
    sources = [Source("The data", ReadOptions(), corpus=corpus, split=split) for split in corpus]
    model = model.fitted_to(sources[0])
    match = match_labels(
        model.labels,
        label_task(model.task),
        renames=renames_of(model.labels, rules),
        data_labels=corpus.labels,
        data_ranks=label_task(corpus.task).ranks,
    )
    places = [match.space.find(label) for label in corpus.labels]
    if None in places:
        raise InputError(
            f"The votes have the label '{corpus.labels[places.index(None)]}', and the model has: "
            f"{list_labels(match.space.names)}. {option('label_map')} renames either's."
        )
    parts = []
    for source in sources:
        for chunk in pair_chunks(source, match, model.scorers):
            parts.append((model.probabilities(chunk) @ match.matrix)[:, np.array(places)])
            if (was_trained := model.has_seen(pair_digests(chunk)).get("train")) is not None:
                parts[-1][was_trained] = np.nan
    opinions = np.concatenate(parts)
    if "train" not in model.origin.seen and not (model.origin.path or "").startswith("hf:"):
        logger.warning(
            f"{model.origin.name} keeps no record of what it was trained on. If these items were "
            "among that, their votes count twice: give its run instead."
        )
    if withheld := np.isnan(opinions[:, 0]).sum():
        logger.warning(
            f"{model.origin.name} was trained on {withheld:,} of the {len(opinions):,} items. It "
            "would repeat their votes, so its opinion of those is left out."
        )
    return opinions


def _vector_features(backbone: str, texts: list[list[list[str]]]) -> list[Block]:
    from rlnli.features.contextual import ContextualEncoder

    def unit(vectors: np.ndarray) -> np.ndarray:
        vectors = vectors - vectors.mean(axis=0)
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)

    encoder, flat = ContextualEncoder.open(backbone, 1), [text for of in texts for text in of]
    means = [
        states[:, 0].sum(axis=0, dtype=np.float64) / max(len(states), 1)
        for at in progress_bar("Encoding", "batch", range(0, len(flat), _TEXTS_AT_ONCE))
        for states in encoder.encode(flat[at : at + _TEXTS_AT_ONCE])
    ]
    first, *second = np.split(unit(np.array(means)), len(texts))
    return [unit(first * second[0]), unit(np.abs(first - second[0]))] if second else [first]


def learnt_opinions(
    records: pa.Table, targets: np.ndarray, backbone: str | None
) -> np.ndarray | None:
    """Train a linear model on ``targets``, out of fold. Copies of a text share their fold."""
    groups = np.unique(current_digests(records), return_inverse=True)[1]
    if groups.max() + 1 < _FEWEST_TEXTS:
        logger.info(f"No model is trained, since that takes {_FEWEST_TEXTS} different items.")
        return None
    texts = [records[name].to_pylist() for name in per_text(records, "tokens")]
    blocks = word_features(texts) + (_vector_features(backbone, texts) if backbone else [])
    return out_of_fold(blocks, targets, groups)
