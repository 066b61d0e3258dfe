"""A corpus: the figures that it was stored with, and a few of its rows."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from datasets import Dataset

from pipelines.reports.layout import aligned, fields, section, shown
from rlnli.corpus.storage import corpus_record, open_corpus
from rlnli.data.records import ANNOTATIONS, NO_LABEL
from rlnli.data.rows.labels import list_labels

_EXAMPLES, _MOST_LABELS_SHOWN, _MOST_CHARACTERS = 3, 30, 200
_COUNTS = {
    "rows": "rows",
    "rows_with_gold": "with a gold label",
    "rows_with_several_votes": "with several votes",
    "pairwise_agreement": "chance that two votes agree",
    "alpha": "Krippendorff's alpha",
    "rows_without_predicate": "with no predicate",
    "predicates": "predicates",
    "questions": "questions",
    "questions_without_right": "without a right answer",
    "questions_without_wrong": "without a wrong answer",
}


def _examples(dataset: Dataset) -> list[dict[str, Any]]:
    """Take rows from far apart, since neighbours often share a text."""
    wanted = ("id", "text", "text_a", "text_b", "label", "votes")
    dataset = dataset.select_columns([name for name in wanted if name in dataset.column_names])
    rows = [dataset[at] for at in sorted({len(dataset) * n // _EXAMPLES for n in range(_EXAMPLES)})]
    for row in rows:
        if "label" in row:
            names = dataset.features["label"].names
            row["label"] = None if row["label"] == NO_LABEL else names[row["label"]]
    return rows


def corpus_facts(path: Path) -> dict[str, Any]:
    record, first = corpus_record(path), next(iter(open_corpus(path).values()))
    made = record.get("annotations", {})
    annotations = {
        column: made[column]["annotator"] if column in made else "supplied"
        for column in ANNOTATIONS
        if {column, f"{column}_a"} & set(first.column_names)
    }
    return {
        "kind": "corpus",
        "task": record.get("task", "nli"),
        "labels": record.get("labels"),
        "sources": record["sources"],
        "splits": record["splits"],
        "skipped": record["notes"],
        "annotations": annotations,
        "annotators": record.get("annotators", []),
        "teachers": list(record.get("teachers", {}).values()),
        "examples": _examples(first),
    }


def _figures(own: Mapping[str, Any], labels: list[str]) -> dict[str, object]:
    figures = {title: own[key] for key, title in _COUNTS.items() if own.get(key) is not None}
    if labels:
        for label, count in zip(labels[:_MOST_LABELS_SHOWN], own["label_counts"], strict=False):
            figures[f"label {label}"] = f"{count:,} ({count / max(own['rows_with_gold'], 1):.1%})"
        sizes = sorted(map(int, own["rows_by_votes"]))
        figures["votes on a row"] = " to ".join(map(str, sorted({sizes[0], sizes[-1]})))
        for side in "ab":
            lengths = " / ".join(f"{length:,.0f}" for length in own[f"tokens_{side}"])
            figures[f"tokens in text_{side}: median / 95% / most"] = lengths
    return figures


def _example_lines(row: Mapping[str, Any]) -> Iterator[str]:
    answer = f": {shown(row['label'])}, votes {row['votes']}" if "label" in row else ""
    yield f"{shown(row['id'])}{answer}"[:_MOST_CHARACTERS]
    for text in (shown(text) for name, text in row.items() if name.startswith("text")):
        yield f"  {text[:_MOST_CHARACTERS]}{'...' * (len(text) > _MOST_CHARACTERS)}"


def corpus_lines(facts: Mapping[str, Any]) -> Iterator[str]:
    labels = facts["labels"] or []
    annotations = ", ".join(f"{name} ({origin})" for name, origin in facts["annotations"].items())
    yield from fields(
        {
            "Kind": "corpus",
            "Task": facts["task"],
            "Labels": list_labels(labels),
            "Annotations": annotations or "none",
            "Annotators": len(facts["annotators"]) or None,
            "Teachers": ", ".join(own["model"] for own in facts["teachers"]),
        }
    )
    splits = {split: _figures(own, labels) for split, own in facts["splits"].items()}
    titles = dict.fromkeys(title for own in splits.values() for title in own)
    rows = [[title, *(own.get(title) for own in splits.values())] for title in titles]
    yield from section("Splits", aligned([["", *splits], *rows]))
    skipped = facts["skipped"].items()
    yield from section(
        "Skipped", (f"{split}: {n:,} {why}" for split, own in skipped for why, n in own.items())
    )
    examples = (line for row in facts["examples"] for line in _example_lines(row))
    yield from section(f"Rows of {next(iter(splits))}", examples)
