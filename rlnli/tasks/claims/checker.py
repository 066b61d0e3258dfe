"""An inference model that reads each sentence of a claim beside the evidence chosen for it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

import numpy as np

from rlnli.data.records import pair_table
from rlnli.errors import InputError
from rlnli.metrics.calibration import Calibration, Checking
from rlnli.metrics.support import SUPPORT
from rlnli.support.progress import progress_bar
from rlnli.support.wording import option
from rlnli.tasks.claims.evidence import Document, Evidence
from rlnli.tasks.claims.rows import Claim, claims_in
from rlnli.tasks.claims.sentences import as_prose, sentences_of, size
from rlnli.tasks.pairs.inference_model import CONTRADICTION, entailment_of, place_of
from rlnli.tasks.pairs.predictor import Predictor
from rlnli.tasks.predicting import Model
from rlnli.tasks.source import Source

Precision = Literal["auto", "fp32", "bf16"]
_LARGE = 50_000_000  # Weights besides words. Below that, bfloat16 saves little.
PREMISE_BYTES = 700
_BYTES_PER_PIECE = 3.5  # English has over 4, but names and numbers have fewer.


@dataclass(frozen=True)
class CheckedSentence:
    text: str
    start: int  # In characters of the claim.
    end: int
    support: float
    contradiction: float | None  # None if the model has no such label.
    evidence: list[Evidence]  # In the document's order.


@dataclass(frozen=True)
class Check:
    label: str | None  # None if a text is blank.
    support: float | None  # That of the weakest sentence.
    sentences: list[CheckedSentence]
    abstain: bool = False
    truncated: bool = False  # Whether the model read only a part of a sentence and its evidence.
    reason: str | None = None  # Why there is no label.
    id: str = field(default="", compare=False)


def _in_precision(model: Predictor, precision: Precision) -> Predictor:
    if precision not in get_args(Precision):
        raise InputError(f"{option('precision')} takes one of: {', '.join(get_args(Precision))}.")
    networks = [scorer.network for scorer in model.scorers if hasattr(scorer, "network")]
    if precision == "auto" and sum(network.count_parameters() for network in networks) < _LARGE:
        return model
    return model.in_precision(precision)


class Checker(Model[Check]):
    task = "check"

    def __init__(self, model: Model[Any], precision: Precision = "auto") -> None:
        self._entailment = entailment_of(model, "check")
        assert isinstance(model, Predictor)
        self._contradiction = place_of(CONTRADICTION, model.labels)
        self.checking = model.calibration.checking or Checking()
        model = _in_precision(model, precision)
        # The temperature of pairs may be fitted again, which must not undo the fit of checks.
        self.model, self.origin = model.with_calibration(Calibration()), model.origin
        self._most_pieces = min(scorer.reader.max_length for scorer in model.scorers)

    def answers(self, source: Source) -> Iterator[Check]:
        count = sum(1 for _ in claims_in(source))  # So a fault is found before any work.
        return self.checks(claims_in(source), count)

    def checks(self, claims: Iterable[Claim], count: int) -> Iterator[Check]:
        """Each claim is read alone, so that its answer does not depend on the rows beside it."""
        given, document = None, None
        for claim in progress_bar("Checking", "claim", claims, total=count, hidden=count < 10):
            if document is None or claim.document != given:
                given, document = claim.document, Document(claim.document)
            yield self._check(claim, document)

    def line(self, answer: Check) -> dict[str, Any]:
        fields = super().line(answer)
        if self.checking.abstain_below is None:
            del fields["abstain"]
        for sentence in fields["sentences"]:
            for evidence in sentence["evidence"]:
                if evidence["passage"] is None:
                    del evidence["passage"]
        return fields

    def _check(self, claim: Claim, document: Document) -> Check:
        spans = sentences_of(claim.text)
        if not spans or not document.sentences:
            reason = f"the {'document' if spans else 'claim'} is blank"
            return Check(None, None, [], abstain=True, reason=reason, id=claim.id)
        hypotheses = [as_prose([claim.text[start:end]]) for start, end in spans]
        premises = [self._premises(document, hypothesis) for hypothesis in hypotheses]
        pairs = [
            (as_prose(one.text for one in premise), hypothesis)
            for hypothesis, candidates in zip(hypotheses, premises, strict=True)
            for premise in candidates
        ]
        probabilities, cuts = self.model.probabilities_and_cuts(pair_table(pairs))
        by_sentence = np.split(probabilities, np.cumsum([len(own) for own in premises])[:-1])
        sentences = [
            CheckedSentence(claim.text[start:end], start, end, *self._verdict(candidates, rows))
            for (start, end), candidates, rows in zip(spans, premises, by_sentence, strict=True)
        ]
        support, rule = min(sentence.support for sentence in sentences), self.checking.rule
        row = np.array([[1 - support, support]])
        label, abstain = SUPPORT.names[rule.decide(row)[0]], bool(rule.abstains(row)[0])
        return Check(label, support, sentences, abstain, bool(cuts.any()), id=claim.id)

    def _premises(self, document: Document, hypothesis: str) -> list[list[Evidence]]:
        room = min(PREMISE_BYTES, int(self._most_pieces * _BYTES_PER_PIECE) - size(hypothesis))
        chosen = document.choose(hypothesis, room)
        choices = dict.fromkeys([tuple(chosen[:1]), tuple(sorted(chosen))])
        return [[document.sentences[at] for at in choice] for choice in choices]

    def _verdict(
        self, premises: Sequence[list[Evidence]], probabilities: np.ndarray
    ) -> tuple[float, float | None, list[Evidence]]:
        best = int(probabilities[:, self._entailment].argmax())
        support = float(self.checking.rescaled(probabilities[best, self._entailment]))
        against = None
        if self._contradiction is not None:
            against = float(probabilities[best, self._contradiction])
        return support, against, premises[best]
