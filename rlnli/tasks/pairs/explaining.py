"""What an explanation shows of each pair."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rlnli.data.records import NO_LABEL
from rlnli.data.targets import vote_shares
from rlnli.metrics.labels import jensen_shannon_distance
from rlnli.support.heat_maps import HeatMap
from rlnli.tasks.pairs.labelled import LabelledPairs
from rlnli.tasks.pairs.predictor import Prediction, Predictor
from rlnli.tasks.sections import MISTAKES, Section, highest_first, sections

_GAPS = "The largest gaps to the votes"


class PairCase(NamedTuple):
    texts: tuple[str, str]
    prediction: Prediction
    gold: str | None
    votes: dict[str, int]
    gap: float | None  # The Jensen-Shannon distance from the votes, if there are several.
    grids: list[HeatMap]
    template: str = "pair.html"


def pair_sections(model: Predictor, pairs: LabelledPairs, limit: int) -> list[Section]:
    match = pairs.match(model)
    if not (chunks := list(pairs.chunks(match, model))):
        return []
    tables, *targets = zip(*chunks, strict=True)
    records, (gold, votes) = pa.concat_tables(tables), map(np.concatenate, targets)
    is_labelled = (gold != NO_LABEL).any() or votes.any()  # If not, only the first rows are shown.
    given_answers = model.predictions(records if is_labelled else records.slice(0, limit))
    answers = [model.restated(answer, match) for answer in given_answers]
    labels, known = match.space.names, slice(len(answers))
    probabilities = np.array([[one.probabilities.get(n, 0) for n in labels] for one in answers])
    given = np.array(
        [NO_LABEL if one.label is None else labels.index(one.label) for one in answers]
    )
    is_wrong = (given != NO_LABEL) & (gold[known] != NO_LABEL) & (gold[known] != given)
    several = (given != NO_LABEL) & (votes[known].sum(axis=1) > 1)
    gaps = jensen_shannon_distance(vote_shares(votes[known]), probabilities)

    def case(at: int) -> PairCase:
        row = records.slice(at, 1)
        return PairCase(
            (str(row["text_a"][0]), str(row["text_b"][0])),
            answers[at],
            None if gold[at] == NO_LABEL else labels[gold[at]],
            dict(zip(labels, votes[at].tolist(), strict=True)),
            float(gaps[at]) if several[at] else None,
            [] if answers[at].reason else model.heat_maps(row),
        )

    confidence = probabilities[np.arange(len(given)), given]
    ranked = {MISTAKES: highest_first(confidence, is_wrong), _GAPS: highest_first(gaps, several)}
    return sections(ranked, len(records), limit, case)
