"""What an audit found, as arrays and as the sentences of its summary."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rlnli.crowd.annotators import Annotators, Confusions
from rlnli.crowd.consensus import Consensus
from rlnli.crowd.rates import Interval
from rlnli.data.ballots import Ballots
from rlnli.data.label_space import LabelSpace, list_labels
from rlnli.data.records import NO_LABEL
from rlnli.data.targets import elected

_NOTABLE_DEPENDENCE = 0.8  # The share of its votes that an item counts, below which that is said.
_CLEAR_ODDS = 3.0  # By which a model must prefer its own label for that to be pointed out.


@dataclass(frozen=True)
class Findings:
    """Labels are numbers, and NO_LABEL where an item has none of that kind."""

    space: LabelSpace
    ids: list[str]
    splits: list[str] | None
    texts: dict[str, list[str]]  # By column.
    ballots: Ballots
    gold: np.ndarray
    known: np.ndarray
    opinions: np.ndarray | None  # With NaN where the model's opinion is withheld.
    model_name: str
    consensus: Consensus

    @cached_property
    def votes(self) -> np.ndarray:
        return self.ballots.tally()

    @cached_property
    def is_answered(self) -> np.ndarray:
        return self.votes.any(axis=1) | (self.known != NO_LABEL)

    @cached_property
    def probabilities(self) -> np.ndarray:
        """NaN for an item of which nothing is known."""
        has_grounds = self.is_answered | (self.model != NO_LABEL)
        return np.where(has_grounds[:, None], self.consensus.probabilities, np.nan)

    @cached_property
    def best(self) -> np.ndarray:
        return np.where(np.isnan(self.confidence), NO_LABEL, self.probabilities.argmax(axis=1))

    @cached_property
    def confidence(self) -> np.ndarray:
        return self.probabilities.max(axis=1)

    @cached_property
    def majority(self) -> np.ndarray:
        return elected(self.votes)

    @cached_property
    def own_gold(self) -> np.ndarray:
        """A gold label that the votes would not have elected is the only kind that says more."""
        is_elected = self.gold == self.majority
        if self.space.is_ordered:  # There a tie elects the middle one of its ratings.
            is_elected = self.votes[np.arange(len(self.gold)), self.gold] == self.votes.max(axis=1)
        return np.where(is_elected, NO_LABEL, self.gold)

    @cached_property
    def model(self) -> np.ndarray:
        if self.opinions is None:
            return np.full(len(self.ids), NO_LABEL)
        return np.where(np.isnan(self.opinions[:, 0]), NO_LABEL, self.opinions.argmax(axis=1))

    @cached_property
    def objection(self) -> np.ndarray:
        """The model's label, where it is clearly against the consensus. A weak one seldom is."""
        rows, prior = np.arange(len(self.ids)), self.consensus.prior
        is_clear = prior[rows, self.model] > _CLEAR_ODDS * prior[rows, self.best]
        return np.where(is_clear, self.model, NO_LABEL)

    @cached_property
    def item_order(self) -> np.ndarray:
        return np.lexsort((self.known != NO_LABEL, self.confidence, ~self.is_answered))

    @cached_property
    def annotators(self) -> Annotators:
        return Annotators(self.ballots, self.consensus.evidence, ordered=self.space.is_ordered)

    @cached_property
    def reliability(self) -> Interval:
        """NaN for someone whose votes nothing checks."""
        is_judged = self.annotators.checked > 0
        return Interval(*np.where(is_judged, self.annotators.reliability(), np.nan))

    @cached_property
    def middle(self) -> float:
        judged = self.reliability.mean[self.annotators.checked > 0]
        return float(np.median(judged)) if len(judged) else 0.0

    @cached_property
    def annotator_order(self) -> np.ndarray:
        return np.lexsort((self.reliability.high, self.reliability.mean))

    @cached_property
    def confusions(self) -> Confusions:
        return self.annotators.confusions()

    @cached_property
    def standing_out(self) -> dict[int, int]:
        """By annotator, the mistake whose interval lies furthest above the crowd's rate."""
        cells = self.confusions
        excess = (cells.rates.low - cells.usual) * (cells.truths != cells.answers)
        order = np.argsort(excess)
        order = order[excess[order] > 0]
        return dict(zip(cells.annotators[order].tolist(), order.tolist(), strict=True))

    def _of_consensus(self) -> Iterator[str]:
        majority = self.majority
        doubts = 1 - self.confidence[self.item_order[: self.is_answered.sum()]]
        overturned = ((majority != NO_LABEL) & (majority != self.best)).sum()
        ties = ((majority == NO_LABEL) & self.votes.any(axis=1)).sum()
        yield f"The consensus overturns {overturned:,} majorities, and breaks {ties:,} ties."
        if doubts.sum() >= 1:
            half = np.searchsorted(doubts.cumsum(), doubts.sum() / 2) + 1
            yield (
                f"By its own confidence it is wrong on about {doubts.sum():,.0f} items, and half "
                f"of those are among the first {half:,}."
            )
        size = np.median(self.votes.sum(axis=1))
        worth = size / (1 + (size - 1) * self.consensus.dependence) if size else 0
        if worth < _NOTABLE_DEPENDENCE * size:
            yield (
                f"Annotators tend to disagree on the same items, so {size:.0f} votes count as "
                f"{worth:.1f}. If those items are matters of opinion, train on the votes and not "
                "on the consensus."
            )

    def _of_model(self) -> Iterator[str]:
        has_opinion = (self.model != NO_LABEL) & self.is_answered
        if has_opinion.any():
            model, best = self.model[has_opinion], self.best[has_opinion]
            yield (
                f"It takes in the opinion of {self.model_name}, which agrees on "
                f"{(model == best).mean():.0%}. Always giving the commonest label would agree on "
                f"{np.bincount(best).max() / len(best):.0%}."
            )

    def summary(self) -> Iterator[str]:
        names = self.ballots.names
        by_whom = f" by {len(names):,} annotators" if names else ", without annotators' ids"
        yield f"{len(self.ids):,} items have {self.votes.sum():,.0f} votes{by_whom}."
        yield f"The labels are: {list_labels(self.space.names)}."
        if unanswered := (~self.is_answered).sum():
            yield f"{unanswered:,} items have no vote, and come last."
        if not self.consensus.evidence.any():
            yield (
                "No vote is checked by another vote, a known answer or a model. So the consensus "
                "is the votes as they stand, and its confidence says nothing."
            )
            return
        yield from self._of_consensus()
        yield from self._of_model()
        if (is_known := self.known != NO_LABEL).any():
            unaided = self.consensus.unaided[is_known]
            right = (unaided.argmax(axis=1) == self.known[is_known]).mean()
            yield (
                f"{is_known.sum():,} answers are known. Without its own answer, the consensus of "
                f"such an item is right {right:.0%} of the time, at a mean confidence of "
                f"{unaided.max(axis=1).mean():.0%}."
            )
        if names:
            below = (self.reliability.high < self.middle).sum()
            yield (
                f"The middle annotator's reliability is {self.middle:.2f}. Annotators whose whole "
                f"interval lies below that: {below:,}."
            )
