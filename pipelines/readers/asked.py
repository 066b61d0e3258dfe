"""The questions that a trained DCN is run on, from a file or a corpus."""

import logging
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from pipelines.readers.chunks import corpus_split, refuse_split
from pipelines.readers.tables.questions import read_questions
from rlnli.data.passages import located_answers
from rlnli.data.rows.options import ReadOptions
from rlnli.errors import InputError
from rlnli.tasks.spans.answering import Asked, asked_of, asked_raw, scores_by_question
from rlnli.tasks.spans.predictor import Answerer, is_truncated, traces, why_unanswered

logger = logging.getLogger(__name__)


def asked_in(
    path: Path, split: str | None, options: ReadOptions, *, labelled: bool | None
) -> Iterator[Asked]:
    """Yield every question in order, but only after a whole file has been read without a fault.

    Args:
        labelled: whether a file's answers are read; with None, if it has any.
    """
    if path.is_dir():
        dataset = corpus_split(path, split, options)
        if "questions" not in dataset.column_names:
            raise InputError(f"{path} holds no questions. Make a corpus with --task span.")
        for passage in dataset:
            yield from asked_of([passage])
        return
    refuse_split(path, split)
    for _ in read_questions(path, options, labelled=labelled):
        pass
    notes: Counter[str] = Counter()
    for own in read_questions(path, options, labelled=labelled):
        asked = asked_raw(own.context, own.text, own.id)
        yield asked._replace(answers=list(located_answers(own, notes)))
    for reason, count in notes.items():
        logger.warning(f"Skipped: {count:,} {reason}.")


def scored_questions(
    answerer: Answerer, path: Path, split: str | None, options: ReadOptions
) -> tuple[list[dict[str, float]], dict[str, int]]:
    """Return the scores of each question that has an answer, and counts of the other kinds."""
    asked = list(asked_in(path, split, options, labelled=True))
    readable = [one for one in asked if not why_unanswered(one)]
    scored = [one for one in readable if one.answers]
    if not scored:
        raise InputError(f"{path} has no question with an answer.")
    counts = {
        "skipped": len(readable) - len(scored),
        "blank": len(asked) - len(readable),
        "truncated": sum(is_truncated(answerer, one) for one in scored),
    }
    if counts["blank"]:
        logger.warning(f"Skipped: {counts['blank']:,} questions with a blank text.")
    return scores_by_question(traces(answerer, scored)), counts
