"""What a corpus holds, as figures and as the card that shows them."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from datasets import DatasetDict

from rlnli.data.pair_tasks import TASK_LABELS, PairTask
from rlnli.data.records import NO_LABEL, SIDES
from rlnli.data.sameness import comparable
from rlnli.data.targets import gold_and_votes
from rlnli.metrics.labels import confusion_matrix, macro_f1
from rlnli.metrics.rankings import answer_counts, question_numbers
from rlnli.support.markdown import escape, table
from rlnli.tasks.pairs.vote_card import (
    annotator_statistics,
    disputed_items,
    vote_sections,
    vote_statistics,
)
from rlnli.tasks.roles.corpus import role_sections
from rlnli.tasks.spans.corpus import span_sections

_ADDED_IN_FORMAT_4 = ("rows_tied", "alpha")  # An older corpus's card is written as it was.


def _statistics(records: pa.Table, commonest: int | None) -> dict[str, Any]:
    gold, votes = gold_and_votes(records)
    gold, n_labels = gold[gold != NO_LABEL], votes.shape[1]
    statistics = {
        "rows": len(records),
        "rows_with_gold": len(gold),
        "label_counts": np.bincount(gold, minlength=n_labels).tolist(),
        "rows_with_tree": (
            pc.and_(records["tree_a"].is_valid(), records["tree_b"].is_valid())
            .to_numpy()
            .sum()
            .item()
            if "tree_a" in records.column_names
            else 0
        ),
        **vote_statistics(votes),
    }
    for side in SIDES:
        lengths = pc.list_value_length(records[f"tokens_{side}"]).to_numpy()
        statistics[f"tokens_{side}"] = np.percentile(lengths, [50, 95, 100]).round().tolist()
    if commonest is not None and len(gold):
        confusion = confusion_matrix(gold, np.full_like(gold, commonest), n_labels)
        statistics["majority_accuracy"] = float(np.mean(gold == commonest))
        statistics["majority_macro_f1"] = macro_f1(confusion)
    return statistics


def _question_statistics(records: pa.Table) -> dict[str, int]:
    wrong, right = answer_counts(records["label"].to_numpy(), question_numbers(records))
    return {
        "questions": len(right),
        "questions_without_right": int((right == 0).sum()),
        "questions_without_wrong": int((wrong == 0).sum()),
    }


def _hashes(records: pa.Table) -> np.ndarray:
    """Return ``(n_rows, 2)``: a hash of each row's first text, and one of its pair."""
    hashes = []
    for batch in records.select(["text_a", "text_b"]).to_batches():
        firsts, seconds = (map(comparable, column.to_pylist()) for column in batch.columns)
        hashes.append(
            np.array([(hash(a), hash((a, b))) for a, b in zip(firsts, seconds, strict=True)])
        )
    return np.concatenate(hashes)


def split_statistics(corpus: DatasetDict, task: PairTask) -> dict[str, Any]:
    tables = {split: dataset.data.table for split, dataset in corpus.items()}
    commonest = None
    if "train" in tables:
        gold = tables["train"]["label"].to_numpy()
        commonest = int(np.bincount(gold[gold != NO_LABEL], minlength=1).argmax())
    splits = {split: _statistics(records, commonest) for split, records in tables.items()}
    hashes = {split: _hashes(records) for split, records in tables.items()}
    for split, statistics in splits.items():
        statistics["repeated_pairs"] = statistics["rows"] - len(np.unique(hashes[split][:, 1]))
        if task == "ranking":
            statistics |= _question_statistics(tables[split])
    overlap = [
        {
            "split": later,
            "also_in": earlier,
            "first_texts": int(np.isin(hashes[later][:, 0], hashes[earlier][:, 0]).sum()),
            "pairs": int(np.isin(hashes[later][:, 1], hashes[earlier][:, 1]).sum()),
        }
        for earlier, later in combinations(tables, 2)
    ]
    labels = next(iter(corpus.values())).features["label"].names
    return {
        "task": task,
        "labels": labels,
        "splits": splits,
        "overlap": overlap,
        "annotators": annotator_statistics(tables),
        "disputed": disputed_items(tables),
    }


def _cell(value: object, key: str = "") -> str:
    if isinstance(value, list):
        return " / ".join(f"{item:,.0f}" for item in value)
    if isinstance(value, float):
        return f"{value:.3f}" if key == "alpha" else f"{value:.1%}"
    return "-" if value is None else f"{value:,}"


def _pair_sections(record: Mapping[str, Any]) -> dict[str, str]:
    splits = record["splits"]

    def by_split(titles: Mapping[str, str]) -> str:
        rows = [
            [title, *(_cell(split.get(key), key) for split in splits.values())]
            for key, title in titles.items()
            if any(key in split for split in splits.values()) or key not in _ADDED_IN_FORMAT_4
        ]
        return table(["", *splits], rows)

    def share(split: Mapping[str, Any], label: int) -> str:
        count = split["label_counts"][label]
        return f"{count:,} ({count / max(split['rows_with_gold'], 1):.1%})"

    sizes = sorted({size for split in splits.values() for size in split["rows_by_votes"]}, key=int)
    overlap = [
        [item["split"], item["also_in"], _cell(item["pairs"]), _cell(item["first_texts"])]
        for item in record["overlap"]
    ]
    # Cards of other tasks stay as they were: annotate tells an edited card by writing it again.
    task, sections = record.get("task"), {}
    if task in TASK_LABELS:
        sections["Task"] = f"{task}; the positive label is {TASK_LABELS[task][1]}."
    if task == "ranking":
        sections["Questions"] = by_split(
            {
                "questions": "Questions",
                "questions_without_right": "Without a right answer",
                "questions_without_wrong": "Without a wrong answer",
            }
        )
    return sections | {
        "Rows": by_split(
            {
                "rows": "Rows",
                "rows_with_gold": "With a gold label",
                "rows_with_tree": "With supplied parses",
                "repeated_pairs": "Repeats of an earlier pair",
                "tokens_a": "First text, in tokens: median / 95% / longest",
                "tokens_b": "Second text, likewise",
            }
        ),
        "Labels": table(
            ["Gold label", *splits],
            [
                [name, *(share(split, label) for split in splits.values())]
                for label, name in enumerate(record["labels"])
            ],
        ),
        "Majority baseline": "Always answering with the commonest label of train.\n\n"
        + by_split({"majority_accuracy": "Accuracy", "majority_macro_f1": "Macro-F1"}),
        "Votes per item": table(
            ["Votes", *splits],
            [
                [size, *(_cell(split["rows_by_votes"].get(size, 0)) for split in splits.values())]
                for size in sizes
            ],
        ),
        "Agreement": by_split(
            {
                "rows_with_several_votes": "Rows with several votes",
                "unanimous": "Of those, unanimous",
                "rows_tied": "Of those, tied",
                "pairwise_agreement": "Chance that two votes on one row agree",
                "alpha": "Krippendorff's alpha",
            }
        ),
        **vote_sections(record),
        "Overlap between splits": (
            "Rows are compared without their case, spacing and sentence punctuation.\n\n"
            + table(["Rows of", "Found in", "By whole pair", "By first text"], overlap)
            if overlap
            else "There is one split."
        ),
    }


def corpus_card(record: Mapping[str, Any]) -> str:
    skipped = [
        [split, reason, _cell(count)]
        for split, counts in record["notes"].items()
        for reason, count in counts.items()
    ]
    sections = {
        "Sources": "\n".join(f"- {escape(source)}" for source in record["sources"]),
        **{"srl": role_sections, "span": span_sections}.get(record.get("task", ""), _pair_sections)(
            record
        ),
        "Skipped": table(["Split", "What and why", "Count"], skipped) if skipped else "Nothing.",
    }
    if annotations := record.get("annotations"):
        titles = {"texts": "Texts annotated", "kept": "Supplied and kept", "remark": "Of note"}
        sections["Annotations"] = (
            "They are model-labelled, but for those that were supplied.\n\n"
            + table(
                ["Column", "Annotator", *titles.values()],
                [
                    [
                        column,
                        f"{own['annotator']} {own['checksum'][:12]}",
                        *(own[key] for key in titles),
                    ]
                    for column, own in annotations.items()
                ],
            )
        )
    body = "".join(f"\n## {title}\n\n{text}\n" for title, text in sections.items())
    return f"# An rlnli corpus\n\nOpen it with `datasets.load_from_disk`.\n{body}"
