"""How a corpus's annotators agree, as figures and as sections of its card."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rlnli.data.records import BALLOTS
from rlnli.data.targets import elected, gold_and_votes
from rlnli.metrics.agreement import krippendorff_alpha, pairwise_agreement, several
from rlnli.support.markdown import table

_MOST_DISPUTED, _MOST_ANNOTATORS_SHOWN, _MOST_CHARACTERS = 10, 100, 200


def vote_statistics(votes: np.ndarray) -> dict[str, Any]:
    sizes, rows = np.unique(votes.sum(axis=1), return_counts=True)
    agreement = pairwise_agreement(votes)
    return {
        "rows_by_votes": dict(zip(map(str, sizes), rows.tolist(), strict=True)),
        "rows_with_several_votes": len(agreement),
        "rows_tied": int((elected(several(votes)) < 0).sum()),
        "unanimous": float(np.mean(agreement == 1)) if len(agreement) else None,
        "pairwise_agreement": float(agreement.mean()) if len(agreement) else None,
        "alpha": krippendorff_alpha(votes),
    }


def disputed_items(tables: Mapping[str, pa.Table]) -> list[dict[str, Any]]:
    """List the items whose votes have the most entropy; of equals, those with more votes."""
    found = []
    for split, records in tables.items():
        votes = gold_and_votes(records)[1]
        rows = np.flatnonzero((votes > 0).sum(axis=1) > 1)
        votes = votes[rows]
        totals = votes.sum(axis=1)
        shares = np.sort(votes, axis=1) / totals[:, None]
        entropy = -(shares * np.log(np.where(shares > 0, shares, 1))).sum(axis=1)
        for at in np.lexsort((-totals, -entropy))[:_MOST_DISPUTED]:
            texts = {key: records[key][rows[at]].as_py() for key in ("id", "text_a", "text_b")}
            item = {key: text[:_MOST_CHARACTERS] for key, text in texts.items()}
            item |= {"split": split, "votes": votes[at].tolist()}
            found.append(((-entropy[at], -totals[at]), item))
    return [item for _, item in sorted(found, key=lambda own: own[0])[:_MOST_DISPUTED]]


def annotator_statistics(tables: Mapping[str, pa.Table]) -> list[dict[str, Any]]:
    """Compare each vote with the other votes on its item. The least agreeing come first."""
    parts = []
    for records in tables.values():
        if BALLOTS in records.column_names:
            ballots = records[BALLOTS].combine_chunks()
            votes = gold_and_votes(records)[1][pc.list_parent_indices(ballots).to_numpy()]
            annotators, labels = pc.list_flatten(ballots).flatten()
            same, others = (
                votes[np.arange(len(votes)), labels.to_numpy()] - 1,
                votes.sum(axis=1) - 1,
            )
            share = pa.array(same / np.maximum(others, 1), mask=others == 0)
            parts.append(pa.table({"annotator": annotators, "share": share}))
    if not parts:
        return []
    grouped = pa.concat_tables(parts).group_by("annotator", use_threads=False)
    sums = grouped.aggregate([([], "count_all"), ("share", "count"), ("share", "mean")])
    names = {"count_all": "votes", "share_count": "shared_items", "share_mean": "agreement"}
    return sums.rename_columns(names).sort_by("agreement").to_pylist()


def _counts(votes: Sequence[int], labels: Sequence[str]) -> str:
    return ", ".join(f"{label} {n}" for label, n in zip(labels, votes, strict=True) if n)


def vote_sections(record: Mapping[str, Any]) -> dict[str, str]:
    sections = {}
    if annotators := record.get("annotators"):
        rows = [
            [
                own["annotator"],
                f"{own['votes']:,}",
                f"{own['shared_items']:,}",
                "-" if own["agreement"] is None else f"{own['agreement']:.1%}",
            ]
            for own in annotators[:_MOST_ANNOTATORS_SHOWN]
        ]
        more = f" `corpus.json` has all {len(annotators):,}." * (len(annotators) > len(rows))
        sections["Annotators"] = (
            "Agreement is the share of the other votes on an item that match the annotator's, "
            f"averaged over the items. The lowest come first.{more}\n\n"
            + table(["Annotator", "Votes", "On items with other votes", "Agreement"], rows)
        )
    if disputed := record.get("disputed"):
        sections["Most disputed items"] = table(
            ["Id", "Split", "First text", "Second text", "Votes"],
            [
                [
                    *map(own.get, ("id", "split", "text_a", "text_b")),
                    _counts(own["votes"], record["labels"]),
                ]
                for own in disputed
            ],
        )
    if teachers := record.get("teachers"):
        sections["Teachers"] = (
            "The probabilities in `model_votes` are model-labelled, and count in no figure above."
            "\n\n"
            + table(
                ["Model", "Rows of train", "Temperature"],
                [
                    [f"{own['model']}", f"{own['rows']:,}", f"{own['temperature']:.3g}"]
                    for own in teachers.values()
                ],
            )
        )
    return sections
