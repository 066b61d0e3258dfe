"""Learning what each annotator would say, once the network is trained."""

import logging
from dataclasses import replace

import numpy as np
import pyarrow as pa
import torch

from rlnli.crowd.opinion_fitting import Votes, find_traits, fit_opinions
from rlnli.crowd.opinions import UNKNOWN, Opinions, Traits, logits_of
from rlnli.data.ballots import named_votes
from rlnli.features.batches import Pairs
from rlnli.metrics.calibration import Calibration, tempered
from rlnli.metrics.single_votes import SingleVotes, single_vote_scores
from rlnli.models.base import PairClassifier
from rlnli.tasks.inference import predict_with_features

logger = logging.getLogger(__name__)

_ROWS_AT_ONCE = 4096  # Their features are wide, and only their traits are kept.
_CHECKING_EVERY = 5

Split = tuple[pa.Table, Pairs]  # Its records, and those as the model reads them.


def _read_train(
    network: PairClassifier, pairs: Pairs, rows: np.ndarray, n_people: int, dtype: torch.dtype
) -> tuple[Traits, np.ndarray, np.ndarray]:
    """Return the traits, and the probabilities and traits of each of ``rows``, which may repeat."""
    distinct, places = np.unique(rows, return_inverse=True)
    order = np.random.default_rng(0).permutation(len(distinct))  # The first part is a sample.
    traits, given, found = None, [], []
    for part in np.array_split(distinct[order], -(-len(distinct) // _ROWS_AT_ONCE)):
        crowd, features = predict_with_features(network, pairs, part, dtype, shared=True)
        traits = traits or find_traits(features, n_people, crowd.shape[1])
        given.append(crowd)
        found.append(traits.of(features))
    assert traits
    places = np.argsort(order)[places]
    return traits, np.concatenate(given)[places], np.concatenate(found)[places]


def learn_opinions(
    network: PairClassifier,
    train: Split,
    dev: Split,
    *,
    temperature: float,
    ordered: bool,
    dtype: torch.dtype,
) -> tuple[Opinions | None, dict[str, float]]:
    """Return nothing unless train names two annotators. The figures are for the card."""
    rows, cast_by, labels = named_votes(train[0])
    places = {name: place for place, name in enumerate(dict.fromkeys(cast_by))}
    if len(places) < 2:
        return None, {}
    logger.info(f"Learning what each of {len(places):,} annotators would say.")
    traits, crowd, found = _read_train(network, train[1], rows, len(places), dtype)
    people = np.array([places[name] for name in cast_by])
    seen = Votes(logits_of(crowd) / temperature, found, people, labels)
    figures: dict[str, float] = {"annotators": len(places)}

    def fit(learnt: Votes, checked: Votes) -> Opinions:
        names = list(places)
        return fit_opinions(
            names, traits, learnt, checked, temperature=temperature, ordered=ordered
        )

    dev_rows, cast_by, labels = named_votes(dev[0])
    people = np.array([places.get(name, UNKNOWN) for name in cast_by], int)
    if not (known := people != UNKNOWN).any():
        logger.info("None of them has a vote in dev, so a fifth of train checks what is learnt.")
        is_checked = np.unique(rows, return_inverse=True)[1] % _CHECKING_EVERY == 1
        # How sure the network is of texts that it has seen says nothing of new ones.
        return replace(fit(seen.take(~is_checked), seen.take(is_checked)), sharpness=1.0), figures
    crowd, features = predict_with_features(network, dev[1], np.arange(len(dev[0])), shared=True)
    logits = logits_of(crowd) / temperature
    unseen = Votes(logits[dev_rows], traits.of(features)[dev_rows], people, labels)
    opinions = fit(seen, unseen.take(known))
    own = opinions.answers(crowd, features, dev_rows, opinions.people(cast_by))
    own, crowds = (tempered(given, temperature) for given in (own, crowd[dev_rows]))
    scores = single_vote_scores(SingleVotes(labels, own, crowds, known, dev_rows), Calibration())
    named, nameless = (scores[of]["cross_entropy"] for of in ("with_names", "without_names"))
    if opinions.weights.any() or opinions.sharpness != 1:
        logger.info(
            f"The cross-entropy of dev's single votes is {named:.4f} with the annotator's name, "
            f"and {nameless:.4f} without."
        )
    else:
        logger.info("Names do not help on dev, so each annotator gets the crowd's answer.")
    return opinions, figures | {"dev_with_names": named, "dev_without_names": nameless}
