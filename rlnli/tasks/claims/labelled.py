"""Checks beside what people said of the claims: scoring them, and choosing those to show."""

import logging
from collections.abc import Sequence
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from rlnli.data.label_space import POSITIVE
from rlnli.data.records import NO_LABEL
from rlnli.data.rows.columns import column_key
from rlnli.data.rows.tables import Table
from rlnli.data.rows.votes import number, optional_text
from rlnli.errors import InputError
from rlnli.metrics.calibration import Calibration
from rlnli.metrics.evaluation import Answers, LabelMatch
from rlnli.metrics.support import SUPPORT, separation, support_scores
from rlnli.saved.seen import current_digests
from rlnli.support.table_files import as_written
from rlnli.support.wording import option
from rlnli.tasks.claims.checker import Check, Checker
from rlnli.tasks.claims.evidence import Evidence
from rlnli.tasks.claims.rows import Claim, Passages, claims_in, holds_documents
from rlnli.tasks.pairs.predicting import MEANINGS, seen_counts
from rlnli.tasks.pairs.predictor import Predictor
from rlnli.tasks.predicting import Model, Scores
from rlnli.tasks.sections import MISTAKES, Section, highest_first, sections
from rlnli.tasks.source import Source

logger = logging.getLogger(__name__)

_MEANINGS = {
    "roc_auc": "the chance that a supported claim outscores an unsupported one",
    "balanced_accuracy": "the mean of the two labels' recalls",
}
_CONTEXT_CHARACTERS = 90


def asks_for_check(model: Model[Any], source: Source, asked: bool) -> bool:
    is_matcher = isinstance(model, Predictor) and model.n_texts == 2
    return asked or (is_matcher and holds_documents(source))


def _labelled(source: Source) -> list[Claim]:
    claims = list(claims_in(source))
    if all(claim.gold == NO_LABEL for claim in claims):
        raise InputError(
            f"{source.name} has no row with a gold label. See {option('label')} and "
            f"{option('votes')}."
        )
    return claims


def _whole(document: Passages) -> str:
    return document if isinstance(document, str) else "\n".join(document)


def _beside_labels(
    claims: Sequence[Claim], supports: Sequence[float | None], rule: Calibration, cut: int | None
) -> tuple[Answers, list[str | None]]:
    """Return the rows that have an answer, and their groups."""
    kept = [claim for claim, given in zip(claims, supports, strict=True) if given is not None]
    if blank := len(claims) - len(kept):
        logger.warning(f"Skipped: {blank:,} rows with a blank text.")
    if all(claim.gold == NO_LABEL for claim in kept):
        raise InputError("Every row with a gold label has a blank document or claim.")
    support = np.array([given for given in supports if given is not None])
    texts = {"text_a": [_whole(c.document) for c in kept], "text_b": [c.text for c in kept]}
    answers = Answers(
        LabelMatch(SUPPORT, [0, 1]),
        np.stack([1 - support, support], axis=1),
        rule,
        np.array([claim.gold for claim in kept]),
        np.array([claim.votes for claim in kept]),
        questions=None,
        digests=current_digests(pa.table(texts))[:, None],
        blank=blank,
        truncated=cut,
    )
    return answers, [claim.group for claim in kept]


def checked_answers(checker: Checker, source: Source) -> tuple[Answers, list[str | None]]:
    claims = _labelled(source)
    checks = list(checker.checks(claims, len(claims)))
    supports, cut = [check.support for check in checks], sum(check.truncated for check in checks)
    return _beside_labels(claims, supports, checker.checking.rule, cut)


def _scores(answers: Answers, groups: list[str | None], added: dict[str, Any]) -> Scores:
    found = {name: value for name, value in separation(answers).items() if value is not None}
    return Scores(
        found | answers.report.metrics,
        answers.by_item(),
        MEANINGS | _MEANINGS,
        lambda: support_scores(answers, groups) | added,
    )


def score_checker(checker: Checker, source: Source) -> Scores:
    answers, groups = checked_answers(checker, source)
    return _scores(answers, groups, {"seen": seen_counts(checker.model, answers)})


def holds_checks(table: Table) -> bool:
    row = next(table.rows("table", lambda _: None), None)
    return row is not None and {"support", "sentences"} <= set(map(column_key, row.columns))


def score_saved_checks(table: Table, source: Source) -> Scores:
    """Score what ``check`` wrote. Rows are matched by id, and those that share one in order."""
    claims = _labelled(source)
    plain = as_written([claim.id for claim in claims])
    by_id: dict[str | None, list[float | None]] = {}
    by_label: tuple[list[float], list[float]] = [], []
    for at, row in enumerate(table.rows("table", lambda _: None), start=1):
        cells = dict(zip(map(column_key, row.columns), row.values, strict=False))
        if "support" not in cells:
            raise InputError(f"{row.place}: no column 'support'.")
        support = None
        if optional_text(cells["support"]) is not None:
            support = number(cells["support"])
            label = SUPPORT.find(cells.get("prediction", cells.get("label")))
            if support is None or not 0 <= support <= 1 or label is None:
                raise InputError(
                    f"{row.place}: expected a support from 0 to 1, and supported or unsupported."
                )
            by_label[label].append(support)
        written = optional_text(cells.get("id")) or str(at)
        by_id.setdefault(plain.get(written, written), []).append(support)
    threshold = min(by_label[POSITIVE], default=1.0)
    if max(by_label[1 - POSITIVE], default=-1.0) >= threshold:
        raise InputError(
            f"The labels of {table} do not follow its support, so they may be the gold ones. Name "
            "the model's column prediction."
        )
    supports = []
    for claim in claims:
        if not by_id.get(claim.id):
            raise InputError(f"{table} has no row for the id '{claim.id}' of {source.name}.")
        supports.append(by_id[claim.id].pop(0))
        if supports[-1] is None and claim.text.strip() and _whole(claim.document).strip():
            logger.warning(f"Warning: {table} has no support for '{claim.id}', which has texts.")
    return _scores(*_beside_labels(claims, supports, Calibration(threshold=threshold), None), {})


class ClaimCase(NamedTuple):
    check: Check
    document: Passages
    gold: str | None
    threshold: float
    template: str = "claim.html"

    def excerpts(self, evidence: Sequence[Evidence]) -> list[tuple[int | None, list[str]]]:
        """Return stretches of the document with their passage. Every second part is evidence."""
        runs: list[list[Evidence]] = []
        for one in evidence:
            last = runs[-1][-1] if runs else None
            if (
                last
                and last.passage == one.passage
                and one.start - last.end < 2 * _CONTEXT_CHARACTERS
            ):
                runs[-1].append(one)
            else:
                runs.append([one])
        return [(run[0].passage, self._in_context(run)) for run in runs]

    def _in_context(self, run: list[Evidence]) -> list[str]:
        text = self.document if run[0].passage is None else self.document[run[0].passage]
        assert isinstance(text, str)
        first, last = max(run[0].start - _CONTEXT_CHARACTERS, 0), run[-1].end + _CONTEXT_CHARACTERS
        edges = [first, *(edge for one in run for edge in (one.start, one.end)), last]
        parts = [text[start:end] for start, end in pairwise(edges)]
        if first:
            parts[0] = f"… {parts[0].partition(' ')[2]}"
        if last < len(text):
            parts[-1] = f"{parts[-1].rpartition(' ')[0]} …"
        return parts


def explain_checks(model: Any, source: Source, limit: int) -> list[Section]:
    checker, claims = Checker(model), list(claims_in(source))
    gold = np.array([claim.gold for claim in claims], int)
    # Without labels, only the first rows are shown.
    count = len(claims) if (gold != NO_LABEL).any() else min(limit, len(claims))
    checks = list(checker.checks(islice(claims, count), count))
    names = [None if label == NO_LABEL else SUPPORT.names[label] for label in gold[:count]]
    is_wrong = [
        bool(c.label and name and c.label != name) for c, name in zip(checks, names, strict=True)
    ]
    errors = np.abs(np.array([check.support or 0 for check in checks]) - gold[:count])

    def case(at: int) -> ClaimCase:
        return ClaimCase(checks[at], claims[at].document, names[at], checker.checking.threshold)

    ranked = {MISTAKES: highest_first(errors, np.array(is_wrong, bool))}
    return sections(ranked, len(claims), limit, case)
