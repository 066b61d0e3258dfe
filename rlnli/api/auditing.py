"""``rlnli.audit``. The command and recipes come through here too."""

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pyarrow as pa

from rlnli.api.preparing import Folder, as_corpus, checked_request, prepare
from rlnli.auditing.findings import Findings
from rlnli.auditing.known import answers_in, gold_answers, known_labels
from rlnli.auditing.opinions import given_opinions, learnt_opinions
from rlnli.auditing.report import Audit
from rlnli.auditing.votes import Votes, votes_of, with_items_named
from rlnli.corpus.corpus import Corpus
from rlnli.crowd.consensus import infer_consensus
from rlnli.data.ballots import ballots_of, require_annotators, without_annotators
from rlnli.data.reading import Reading
from rlnli.data.records import NO_LABEL, per_text
from rlnli.data.rows.labels import LabelRules
from rlnli.data.rows.options import ReadOptions
from rlnli.data.rows.tables import Data, Table, table_of
from rlnli.errors import InputError
from rlnli.loading import Place, open_model
from rlnli.support.outputs import require_vacant
from rlnli.support.wording import option
from rlnli.tasks.pairs.predictor import Predictor, require_labels
from rlnli.tasks.source import task_of_records

logger = logging.getLogger(__name__)


def require_one_opinion(model: object, backbone: object, *, votes_only: bool) -> None:
    if bool(model) + bool(backbone) + votes_only > 1:
        raise InputError(
            f"Give only one of {option('model')}, {option('backbone')} and "
            f"{option('votes_only', True)}."
        )


def _say_skipped(line: str) -> None:
    if line.startswith("Skipped"):
        logger.warning(line.replace(" in train:", ":", 1))


def _of_corpus(data: Any, split: str | None, **keywords: Any) -> Votes:
    corpus = as_corpus(data, **keywords)
    if not corpus.labels:
        raise InputError(f"A corpus for the task {corpus.task} has no votes to audit.")
    if split and split not in corpus:
        raise InputError(f"Pass {option('split')} with one of: {', '.join(corpus)}.")
    return votes_of(Corpus({split: corpus[split]}, corpus.task) if split else corpus)


def _of_tables(data: Any, task: str | None, labels: Any, reading: dict[str, Any]) -> Votes:
    unused: dict[str, Any] = dict.fromkeys(["split", "exclude", "unlabelled"])
    request = checked_request(
        {"train": data}, task=task, seed=0, labels=labels, **unused, **reading
    )
    given = [source.table for source in request.inputs]
    tables, named, has_texts = with_items_named(given, request.options.columns)
    reading = reading | named
    corpus = prepare(tables, task=task, labels=labels, report=_say_skipped, **reading)
    return votes_of(corpus, tables, ReadOptions.from_keywords(reading), has_texts=has_texts)


def _known(votes: Votes, known: Any, id_column: str | None, rules: LabelRules) -> np.ndarray:
    if known is None:
        return np.full(len(votes.ids), NO_LABEL)
    if isinstance(known, Mapping):
        known = [{"item": item, "truth": label} for item, label in known.items()]
    answers = answers_in(table_of(known, "known"), id_column, rules)
    return known_labels(answers, votes.ids, votes.space)


def audit(
    data: Data | Sequence[Data | Table] | Corpus | Folder,
    *,
    out: Folder | None = None,
    model: Predictor | Place | None = None,
    backbone: str | None = None,
    votes_only: bool = False,
    known: Mapping[Any, Any] | Data | Table | None = None,
    trust_gold: bool = False,
    ignore_annotator: Sequence[str] | str = (),
    split: str | None = None,
    task: str | None = None,
    labels: Sequence[object] | None = None,
    **reading: Unpack[Reading],
) -> Audit:
    """Find each item's consensus and each annotator's reliability, as ``rlnli audit`` does.

    Args:
        data: what ``rlnli.prepare`` takes, with or without texts; or a corpus, or its folder.
        out: a new folder for the two tables and the page. Without it, no file is written.
        model: whose opinion counts too. By default, a quick one is trained out of fold.
        backbone: a Hugging Face encoder for that quick model to read.
        votes_only: ask no model.
        known: true labels by the items' ids, or a table with the columns item and truth.
        trust_gold: take the table's gold labels for true labels.
        ignore_annotator: whose votes are left out.
        split: of a corpus. By default, all are audited together.
        task, labels, reading: as ``rlnli.prepare`` takes them.
    """
    require_one_opinion(model, backbone, votes_only=votes_only)
    if out:
        require_vacant(Path(out).expanduser())
    rules = ReadOptions.from_keywords(reading).rules or LabelRules()
    if isinstance(data, str | os.PathLike | Mapping) or task_of_records(data):
        # A corpus has its labels already, so only the model's and the known ones are renamed.
        votes = _of_corpus(data, split, task=task, labels=labels, **reading | {"label_map": None})
    elif split:
        raise InputError(f"{option('split')} chooses a part of a corpus, and this is a table.")
    else:
        votes = _of_tables(data, task, labels, dict(reading))
    if (model or backbone) and not votes.has_texts:
        raise InputError(
            f"A model needs texts. Name their columns with {option('text')}, or with "
            f"{option('text_a')} and {option('text_b')}."
        )
    rules.declare(votes.space.names)
    answers, records = _known(votes, known, reading.get("id"), rules), votes.records
    ignored = [ignore_annotator] if isinstance(ignore_annotator, str) else ignore_annotator
    require_annotators([records], ignored)
    ballots = ballots_of(records := without_annotators(records, ignored, votes.space.points))
    if trust_gold:
        gold, is_bare = gold_answers(votes)
        answers, ballots = np.where(answers == NO_LABEL, gold, answers), ballots.without(is_bare)
    if not len(ballots.rows):
        raise InputError(f"There are no votes. See {option('votes')} and {option('label')}.")

    ordered, opinions, name = votes.space.is_ordered, None, "a linear model, trained out of fold"
    if model:
        predictor = require_labels(open_model(model), "audit")
        opinions, name = given_opinions(predictor, votes.corpus, rules), predictor.origin.name
    elif votes.has_texts and not votes_only:
        alone = infer_consensus(ballots, ordered=ordered, known=answers)
        opinions = learnt_opinions(records, alone.probabilities, backbone)
    texts: pa.Table = records.select(per_text(records, "text") if votes.has_texts else [])
    result = Audit(
        Findings(
            space=votes.space,
            ids=votes.ids,
            splits=votes.splits,
            texts=texts.to_pydict(),
            ballots=ballots,
            gold=records["label"].to_numpy(),
            known=answers,
            opinions=opinions,
            model_name=name,
            consensus=infer_consensus(ballots, ordered=ordered, known=answers, opinions=opinions),
        )
    )
    if out:
        result.save(out)
    return result
