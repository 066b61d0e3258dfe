"""A model's answers on labelled pairs, beside what people said."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress

import numpy as np
import pyarrow as pa

from rlnli.data.ballots import named_votes
from rlnli.data.label_space import ORDINAL, LabelSpace
from rlnli.data.records import MASS, NO_LABEL, blank_reasons
from rlnli.data.rows.census import LabelCensus
from rlnli.data.rows.items import Pair
from rlnli.data.rows.labels import (
    MINUS_ONE,
    NONE,
    SCITAIL_LABELS,
    TWO_WAY_LABELS,
    LabelRules,
    is_scitail,
)
from rlnli.data.rows.pairs import pairs_in
from rlnli.data.rows.tables import Table
from rlnli.data.targets import gold_and_mass, gold_and_votes
from rlnli.errors import InputError
from rlnli.metrics.baseline import label_shares
from rlnli.metrics.calibration import Calibration
from rlnli.metrics.evaluation import Answers
from rlnli.metrics.rankings import question_numbers
from rlnli.metrics.single_votes import SingleVotes
from rlnli.saved.seen import pair_digests
from rlnli.support.wording import option
from rlnli.tasks.pairs import CLASSIFICATION, NLI
from rlnli.tasks.pairs.chunks import pair_chunks
from rlnli.tasks.pairs.matching import (
    Match,
    advice,
    binary_tasks,
    in_order,
    is_three_way,
    label_task,
    match_labels,
    matched,
    renames_of,
    usual_name,
)
from rlnli.tasks.pairs.prediction_file import (
    PredictionFile,
    scale_of_predictions,
    task_of_predictions,
    with_predicted_labels,
)
from rlnli.tasks.pairs.predictor import Predictor
from rlnli.tasks.source import Source
from rlnli.tasks.splits import table_of

logger = logging.getLogger(__name__)

_NAMING = ("id", "text", "text_a", "text_b", "group")


class LabelledPairs:
    def __init__(self, source: Source) -> None:
        self._rules = source.options.rules or LabelRules()
        self._source = replace(source, options=replace(source.options, rules=self._rules))

    def _written(self) -> Iterator[Pair]:
        table = self._source.table
        return pairs_in(table, self._source.options) if table else iter(())

    def _corpus_labels(self) -> list[str]:
        assert self._source.corpus is not None
        return [self._rules.name(name) or name for name in self._source.corpus.labels]

    def _two_way_labels(self) -> Sequence[str]:
        """Return a file's labels if they are those of two-way inference, and else none."""
        names: set[str] = set()
        parses: set[str] = set()
        for pair in self._written():
            names.update(filter(None, [pair.gold, *pair.votes]))
            parses.update(pair.parses)
            if "contradiction" in map(usual_name, names):
                return ()
        if is_scitail(names, parses):
            return SCITAIL_LABELS
        usual = set(map(usual_name, names))
        is_two_way = "not_entailment" in usual and "neutral" not in usual
        return TWO_WAY_LABELS if is_two_way else ()

    def _with_order(self, match: Match, order: Sequence[str] = ()) -> Match:
        """Score on a scale if the user, the model's own ``order`` or the corpus says so."""
        corpus, rules = self._source.corpus, self._rules
        if corpus is not None and label_task(corpus.task).ordered:
            order = order or list(dict.fromkeys(self._corpus_labels()))
        if rules.on_scale or (order and not rules.scale):
            if ordered := in_order(match, order):
                rules.scale = ORDINAL
                return ordered
            if rules.on_scale:
                raise InputError(
                    f"{option('scale', ORDINAL)} needs labels that are numbers or have an order. "
                    f"Give them numbers with {option('label_map')}."
                )
        return match

    def match(self, model: Predictor) -> Match:
        task = label_task(model.fitted_to(self._source).task)
        self._source = self._source.read_by(task)
        renames, corpus = renames_of(model.labels, self._rules), self._source.corpus
        data_labels: Sequence[str] = ()
        if corpus is not None:
            data_labels = self._corpus_labels()
        elif is_three_way([renames.get(label, label) for label in model.labels]):
            data_labels = self._two_way_labels()
        match = match_labels(
            model.labels,
            task,
            renames=renames,
            data_labels=data_labels,
            data_ranks=corpus is not None and label_task(corpus.task).ranks,
        )
        return self._with_order(match, model.labels if model.points else ())

    def _targets(self, records: pa.Table, space: LabelSpace) -> tuple[np.ndarray, np.ndarray]:
        """Return gold labels and votes, numbered as in ``space``, which may lack an unused one."""
        if "label" not in records.column_names:
            return np.full(len(records), NO_LABEL), np.zeros((len(records), len(space.names)), int)
        gold, votes = (gold_and_mass if space.is_ordered else gold_and_votes)(records)
        if self._source.corpus is None:
            return gold, votes
        new_gold = np.full_like(gold, NO_LABEL)
        new_votes = np.zeros((len(votes), len(space.names)), float if space.is_ordered else int)
        for old, name in enumerate(map(self._rules.name, self._source.corpus.labels)):
            if name and name != NONE and (votes[:, old].any() or (gold == old).any()):
                new_gold[gold == old] = space.index(name, self._source.name, advice())
                for new, share in space.mass(name, self._source.name).items():
                    new_votes[:, new] += (share * votes[:, old]).astype(new_votes.dtype)
        return new_gold, new_votes

    def _named_votes(
        self, records: pa.Table, space: LabelSpace
    ) -> tuple[np.ndarray, list[str], np.ndarray]:
        """Return their rows, annotators and labels, which are numbered as in ``space``."""
        rows, names, labels = named_votes(records)
        if self._source.corpus is None:
            return rows, names, labels
        places = np.full(len(self._source.corpus.labels), NO_LABEL)
        for old in np.unique(labels):
            if (name := self._rules.name(self._source.corpus.labels[old])) and name != NONE:
                places[old] = space.index(name, self._source.name, advice())
        kept = places[labels] != NO_LABEL
        return rows[kept], list(compress(names, kept)), places[labels[kept]]

    def chunks(
        self, match: Match, model: Predictor | None
    ) -> Iterator[tuple[pa.Table, np.ndarray, np.ndarray]]:
        """Yield records with their gold labels and votes."""
        self._rules.declare(match.space.declared)
        options = replace(self._source.options, ranks=match.task.ranks)
        source = replace(self._source, options=options)
        for chunk in pair_chunks(source, match, model.scorers if model else ()):
            yield chunk, *self._targets(chunk, match.space)

    def _answers(
        self, match: Match, model: Predictor | None, file: PredictionFile | None = None
    ) -> Answers:
        """Take the answers from the model, or else from the file. Blank rows are left out."""
        targets, items, masks, cut = [], [], [], 0
        given: list[np.ndarray] = []
        single: list[SingleVotes] = []
        for chunk, gold, votes in self.chunks(match, model):
            masks.append(rows := np.array([not reason for reason in blank_reasons(chunk)]))
            targets.append((gold[rows], votes[rows], pair_digests(chunk)[rows]))
            if file or match.task.ranks:  # A question's rows may lie in several chunks.
                items.append(chunk.select([n for n in _NAMING if n in chunk.column_names]))
            if model:
                at, names, labels = self._named_votes(records := chunk.filter(rows), match.space)
                read = model.read(records, at, names)
                if names:
                    both = read.own @ match.matrix, read.crowd[at] @ match.matrix
                    single.append(SingleVotes(labels, *both, read.known, at + sum(map(len, given))))
                given.append(read.crowd)
                cut += int(read.cuts.sum())
        name, blank = self._source.name, sum(int((~rows).sum()) for rows in masks)
        if blank:
            logger.warning(f"Skipped: {blank:,} rows with a blank text.")
        if not any((gold != NO_LABEL).any() for gold, *_ in targets):
            raise InputError(
                f"{name} has no row with a gold label. See {option('label')} and {option('votes')}."
            )
        gold, votes, digests = map(np.concatenate, zip(*targets, strict=True))
        readable, questions = np.concatenate(masks), None
        if match.task.ranks:
            questions = question_numbers(pa.concat_tables(items).filter(readable))
        if file:
            given = [file.for_rows(pa.concat_tables(items), readable, name)]
        calibration = model.calibration if model else Calibration()
        answers = Answers(
            match, np.concatenate(given), calibration, gold, votes, questions, digests
        )
        answers = replace(answers, single_votes=SingleVotes.joined(single) if single else None)
        rule = self._source.question_rule
        return replace(answers, blank=blank, truncated=cut if model else None, rule=rule)

    def answers_of(self, model: Predictor) -> Answers:
        return self._answers(self.match(model), model)

    def _match_of(self, predictions: Table) -> Match:
        if (corpus := self._source.corpus) is not None:
            if not corpus.labels:
                raise InputError(f"{self._source.name} holds no labelled pairs.")
            self._rules.declare(corpus.labels)
            self._source = self._source.read_by(label_task(corpus.task))
            names = list(dict.fromkeys(self._corpus_labels()))
            match = self._with_order(matched(label_task(corpus.task), names))
            return replace(match, places=sorted(match.places))  # The file is read in that order.
        usual = CLASSIFICATION if self._source.has_single_texts else NLI
        self._source = self._source.read_by(usual)
        if scale := scale_of_predictions(predictions, self._rules):
            self._rules.scale = ORDINAL
            return Match(scale, list(range(len(scale.names))), usual)
        census = LabelCensus(self._rules.on_scale)
        if census.on_scale:
            self._rules.declare([MINUS_ONE])
        parses: set[str] = set()
        for pair in self._written():
            census.add(pair)
            parses.update(pair.parses)
        if census.on_scale:
            scale = census.scale()
            return Match(scale, list(range(len(scale.names))), usual)
        used, predicted = set(census.first_places), task_of_predictions(predictions, self._rules)
        for task, space in binary_tasks().items() if usual == NLI else ():
            if used and used <= set(space.indices if task == predicted else space.names):
                return matched(task, space.names)
        if is_scitail(used, parses):
            return matched(usual, SCITAIL_LABELS)
        labels = census.labels(self._rules)
        return matched(usual, with_predicted_labels(labels, predictions, self._rules))

    def answers_in(self, predictions: Table) -> Answers:
        match, name = self._match_of(predictions), self._source.name
        self._rules.declare(match.space.declared)
        file = PredictionFile(predictions, self._source.options, match.space)
        answers = self._answers(match, None, file)
        file.refuse_gold(answers, name)
        return replace(answers, labels_alone=not file.has_probabilities)

    def prior(self, answers: Answers, model: Predictor | None) -> tuple[np.ndarray, str]:
        """Return the label shares of the baseline, and whose they are."""
        if model and (shares := model.training_shares) is not None:
            return shares @ answers.match.matrix, "its training data"
        if (corpus := self._source.corpus) and "train" in corpus:
            with suppress(InputError):  # Train may have a label that the model lacks.
                train = table_of(corpus["train"], ["label", "votes", MASS])
                _, votes = self._targets(train, answers.match.space)
                if (shares := label_shares(votes)) is not None:
                    return shares, "the corpus's train split"
        shares = label_shares(answers.votes)
        assert shares is not None  # A gold label is a vote.
        return shares, "the scored rows"
