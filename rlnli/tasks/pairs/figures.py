"""What a corpus of pairs holds and how its annotators agree, as the figures of its record."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import betaincinv

from rlnli.data.overlap import text_hashes
from rlnli.data.records import BALLOTS, NO_LABEL, PAIRS, per_text
from rlnli.data.targets import elected, gold_and_votes
from rlnli.metrics.agreement import krippendorff_alpha, pairwise_agreement, several
from rlnli.metrics.labels import confusion_matrix, macro_f1
from rlnli.metrics.rankings import answer_counts, question_numbers

_MOST_DISPUTED, _MOST_CHARACTERS = 10, 200
_CONFIDENCE = 0.99


def _of_split(records: pa.Table, commonest: int | None, *, ordered: bool) -> dict[str, Any]:
    gold, votes = gold_and_votes(records)
    gold, n_labels = gold[gold != NO_LABEL], votes.shape[1]
    sizes, rows = np.unique(votes.sum(axis=1), return_counts=True)
    agreement = pairwise_agreement(votes)
    trees = [name for name in per_text(records, "tree") if name in records.column_names]
    figures = {
        "rows": len(records),
        "rows_with_gold": len(gold),
        "label_counts": np.bincount(gold, minlength=n_labels).tolist(),
        "rows_with_tree": len(records.select(trees).drop_null()) if trees else 0,
        "rows_by_votes": dict(zip(map(str, sizes), rows.tolist(), strict=True)),
        "rows_with_several_votes": len(agreement),
        "rows_tied": int((elected(several(votes)) < 0).sum()),
        "unanimous": float(np.mean(agreement == 1)) if len(agreement) else None,
        "pairwise_agreement": float(agreement.mean()) if len(agreement) else None,
        "alpha": krippendorff_alpha(votes, ordered=ordered),
    }
    for name in per_text(records, "tokens"):
        lengths = pc.list_value_length(records[name]).to_numpy()
        figures[name] = np.percentile(lengths, [50, 95, 100]).round().tolist()
    if commonest is not None and len(gold):
        confusion = confusion_matrix(gold, np.full_like(gold, commonest), n_labels)
        figures["majority_accuracy"] = float(np.mean(gold == commonest))
        figures["majority_macro_f1"] = macro_f1(confusion)
    return figures


def _dispute(votes: np.ndarray, *, ordered: bool) -> np.ndarray:
    """Return the entropy of each row's votes, or on a scale their variance."""
    shares = votes / votes.sum(axis=1, keepdims=True)
    if ordered:
        steps = np.arange(votes.shape[1])
        return (shares @ steps**2 - (shares @ steps) ** 2).round(9)
    shares = np.sort(shares, axis=1)
    return -(shares * np.log(np.where(shares > 0, shares, 1))).sum(axis=1)


def _disputed(tables: Mapping[str, pa.Table], *, ordered: bool) -> list[dict[str, Any]]:
    """List the items whose votes differ most; of equals, those with more votes."""
    found = []
    for split, records in tables.items():
        votes = gold_and_votes(records)[1]
        rows = np.flatnonzero((votes > 0).sum(axis=1) > 1)
        votes = votes[rows]
        totals, dispute = votes.sum(axis=1), _dispute(votes, ordered=ordered)
        for at in np.lexsort((-totals, -dispute))[:_MOST_DISPUTED]:
            cells = (records[key][rows[at]].as_py() for key in ("id", *per_text(records, "text")))
            texts = dict(zip(("id", *PAIRS.named("text")), cells, strict=False))
            item = {key: text[:_MOST_CHARACTERS] for key, text in texts.items()}
            item |= {"split": split, "votes": votes[at].tolist()}
            found.append(((-dispute[at], -totals[at]), item))
    return [item for _, item in sorted(found, key=lambda entry: entry[0])[:_MOST_DISPUTED]]


def _annotators(tables: Mapping[str, pa.Table]) -> list[dict[str, Any]]:
    """Compare each vote with the other votes on its item. The surely lowest come first."""
    parts = []
    for records in tables.values():
        if BALLOTS in records.column_names:
            ballots = records[BALLOTS].combine_chunks()
            votes = gold_and_votes(records)[1][pc.list_parent_indices(ballots).to_numpy()]
            annotators, labels = pc.list_flatten(ballots).flatten()
            same = votes[np.arange(len(votes)), labels.to_numpy()] - 1
            others = votes.sum(axis=1) - 1
            share = pa.array(same / np.maximum(others, 1), mask=others == 0)
            parts.append(pa.table({"annotator": annotators, "share": share}))
    if not parts:
        return []
    grouped = pa.concat_tables(parts).group_by("annotator", use_threads=False)
    sums = grouped.aggregate([([], "count_all"), ("share", "count"), ("share", "mean")])
    names = {"count_all": "votes", "share_count": "shared_items", "share_mean": "agreement"}
    voters = sums.rename_columns(names)
    shared = voters["shared_items"].to_numpy()
    agreed = voters["agreement"].fill_null(0).to_numpy() * shared
    # Clopper and Pearson's bound, which for someone with one bad vote is still 99%.
    bounds = np.where(agreed < shared, betaincinv(agreed + 1, shared - agreed, _CONFIDENCE), 1)
    return voters.append_column("at_most", [bounds]).sort_by("at_most").to_pylist()


def pair_keys(table: pa.Table, *, either_order: bool = False) -> dict[str, np.ndarray]:
    """The first key is of the whole row, and the last of its first text."""
    first, *second = (text_hashes(table[name]) for name in per_text(table, "text"))
    if not second:
        return {"text": first}
    pairs = np.stack([first, *second], axis=1)
    if either_order:
        pairs.sort(axis=1)
    return {"pair": pairs[:, 0] * 1_000_003 + pairs[:, 1], "first text": first}


def corpus_figures(
    tables: Mapping[str, pa.Table], *, ranks: bool, ordered: bool = False
) -> dict[str, Any]:
    commonest = None
    if "train" in tables:
        gold = tables["train"]["label"].to_numpy()
        commonest = int(np.bincount(gold[gold != NO_LABEL], minlength=1).argmax())
    splits = {
        split: _of_split(records, commonest, ordered=ordered) for split, records in tables.items()
    }
    keys = {split: list(pair_keys(records).values()) for split, records in tables.items()}
    for split, figures in splits.items():
        figures["repeated_pairs"] = figures["rows"] - len(np.unique(keys[split][0]))
        if ranks:
            records = tables[split]
            wrong, right = answer_counts(records["label"].to_numpy(), question_numbers(records))
            figures["questions"] = len(right)
            figures["questions_without_right"] = int((right == 0).sum())
            figures["questions_without_wrong"] = int((wrong == 0).sum())
    overlap = [
        {"split": later, "also_in": earlier}
        | {
            name: int(np.isin(keys[later][key], keys[earlier][key]).sum())
            for name, key in (("first_texts", -1), ("pairs", 0))
        }
        for earlier, later in combinations(tables, 2)
    ]
    voters, disputed = _annotators(tables), _disputed(tables, ordered=ordered)
    return {"splits": splits, "overlap": overlap, "annotators": voters, "disputed": disputed}
