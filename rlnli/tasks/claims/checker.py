"""An inference model that reads each sentence of a claim beside the evidence chosen for it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

import numpy as np

from rlnli.data.records import pair_table
from rlnli.data.tokenizer import Span
from rlnli.errors import InputError
from rlnli.metrics.calibration import Calibration, Checking
from rlnli.metrics.support import SUPPORT
from rlnli.support.progress import progress_bar
from rlnli.support.wording import option
from rlnli.tasks.claims.evidence import Document, Evidence, terms_of, with_capitals
from rlnli.tasks.claims.rows import Claim, claims_in
from rlnli.tasks.claims.sentences import as_prose, sentences_of, size
from rlnli.tasks.claims.weighing import support_of
from rlnli.tasks.pairs.inference_model import CONTRADICTION, entailment_of, place_of
from rlnli.tasks.pairs.predictor import Predictor
from rlnli.tasks.predicting import Model
from rlnli.tasks.source import Source

Precision = Literal["auto", "fp32", "bf16"]
PREMISE_BYTES = 700
_BYTES_PER_PIECE = 3.5  # English has over 4, but names and numbers have fewer.
_SENTENCES_AT_ONCE = 32
_SETTLED = 0.9  # If one sentence entails a claim this surely, no more is read.
_TOO_MANY_UNMATCHED = 6  # A sentence that lacks so many of a claim's words is not read alone.


@dataclass(frozen=True)
class CheckedSentence:
    text: str
    start: int  # In characters of the claim.
    end: int
    support: float
    contradiction: float | None  # None if the model has no such label.
    evidence: list[Evidence]  # In the document's order.
    missing: list[str]  # Its names and numbers that occur nowhere in the document.


@dataclass(frozen=True)
class Check:
    label: str | None  # None if a text is blank.
    support: float | None  # That of the weakest sentence.
    sentences: list[CheckedSentence]
    abstain: bool = False
    truncated: bool = False  # Whether the model read only a part of a sentence and its evidence.
    reason: str | None = None  # Why there is no label.
    id: str = field(default="", compare=False)


@dataclass
class _Reading:
    """One sentence of a claim, on its way through the model."""

    span: Span
    hypothesis: str
    premises: list[list[Evidence]]  # The narrow one first.
    overlap: float  # The share of its words that the best sentence of the document has.
    missing: list[str]
    probabilities: list[np.ndarray] = field(default_factory=list)  # For each premise read.
    truncated: bool = False


class Checker(Model[Check]):
    task = "check"

    def __init__(self, model: Model[Any], precision: Precision = "fp32") -> None:
        self._entailment = entailment_of(model, "check")
        assert isinstance(model, Predictor)
        self._contradiction = place_of(CONTRADICTION, model.labels)
        self.checking = model.calibration.checking or Checking()
        if precision not in get_args(Precision):
            raise InputError(
                f"{option('precision')} takes one of: {', '.join(get_args(Precision))}."
            )
        model = model.in_precision(precision)
        # The temperature of pairs may be fitted again, which must not undo the fit of checks.
        self.model, self.origin = model.with_calibration(Calibration()), model.origin
        self._most_pieces = min(scorer.reader.max_length for scorer in model.scorers)

    def answers(self, source: Source) -> Iterator[Check]:
        count = sum(1 for _ in claims_in(source))  # So a fault is found before any work.
        return self.checks(claims_in(source), count)

    def checks(self, claims: Iterable[Claim], count: int) -> Iterator[Check]:
        given, document = None, None
        waiting: list[tuple[Claim, list[_Reading]]] = []
        for claim in progress_bar("Checking", "claim", claims, total=count, hidden=count < 10):
            if document is None or claim.document != given:
                given, document = claim.document, Document(claim.document)
            spans = sentences_of(claim.text) if document.sentences else []
            readings = [self._reading(document, claim.text, span) for span in spans]
            waiting.append((claim._replace(document=""), readings))
            if sum(len(own) or 1 for _, own in waiting) >= _SENTENCES_AT_ONCE:
                yield from self._checked(waiting)
                waiting = []
        yield from self._checked(waiting)

    def line(self, answer: Check) -> dict[str, Any]:
        fields = super().line(answer)
        if self.checking.abstain_below is None:
            del fields["abstain"]
        for sentence in fields["sentences"]:
            for evidence in sentence["evidence"]:
                if evidence["passage"] is None:
                    del evidence["passage"]
        return fields

    def _reading(self, document: Document, claim: str, span: Span) -> _Reading:
        said = as_prose([claim[span[0] : span[1]]])
        room = min(PREMISE_BYTES, int(self._most_pieces * _BYTES_PER_PIECE) - size(said))
        chosen = document.choose(said, room)
        terms = set(terms_of(said))
        unmatched = terms - set(terms_of(document.sentences[chosen[0]].text))
        narrow, wide = document.with_reply(chosen[0], room), document.with_context(chosen, room)
        is_of_use = narrow != wide and len(unmatched) < _TOO_MANY_UNMATCHED
        choices = [narrow, wide] if is_of_use else [wide]
        return _Reading(
            span,
            with_capitals(said, (document.sentences[at].text for at in chosen)),
            [[document.sentences[at] for at in choice] for choice in choices],
            overlap=1 - len(unmatched) / max(len(terms), 1),
            missing=document.lacks(said),
        )

    def _read(self, readings: Sequence[_Reading]) -> None:
        """Give the model the next premise of each."""
        pairs = [
            (as_prose(part.text for part in one.premises[len(one.probabilities)]), one.hypothesis)
            for one in readings
        ]
        places = {pair: at for at, pair in enumerate(dict.fromkeys(pairs))}
        probabilities, cuts = self.model.probabilities_and_cuts(pair_table(places))
        for one, pair in zip(readings, pairs, strict=True):
            one.probabilities.append(probabilities[places[pair]])
            one.truncated |= bool(cuts[places[pair]])

    def _checked(self, claims: Sequence[tuple[Claim, list[_Reading]]]) -> Iterator[Check]:
        readings = [one for _, own in claims for one in own]
        self._read(readings)
        unsettled = (one for one in readings if one.probabilities[0][self._entailment] < _SETTLED)
        self._read([one for one in unsettled if len(one.premises) > 1])
        for claim, own in claims:
            if not own:
                reason = f"the {'document' if sentences_of(claim.text) else 'claim'} is blank"
                yield Check(None, None, [], abstain=True, reason=reason, id=claim.id)
                continue
            sentences = [self._sentence(claim.text, one) for one in own]
            support, rule = min(one.support for one in sentences), self.checking.rule
            row = np.array([[1 - support, support]])
            label, abstain = SUPPORT.names[rule.decide(row)[0]], bool(rule.abstains(row)[0])
            is_cut = any(one.truncated for one in own)
            yield Check(label, support, sentences, abstain, is_cut, id=claim.id)

    def _sentence(self, claim: str, reading: _Reading) -> CheckedSentence:
        rows, (start, end) = np.array(reading.probabilities), reading.span
        best = int(rows[:, self._entailment].argmax())
        denies = [
            self._contradiction is not None and row[self._contradiction] > 0.5 for row in rows
        ]
        if denies[-1]:  # The wide premise knows more.
            best = len(rows) - 1
        against = None if self._contradiction is None else float(rows[best, self._contradiction])
        entailed = float(rows[best, self._entailment])
        support = support_of(entailed, against, reading.overlap, len(reading.missing))
        return CheckedSentence(
            claim[start:end],
            start,
            end,
            float(self.checking.rescaled(np.array(support))),
            against,
            reading.premises[0 if all(denies) else best],
            reading.missing,
        )
