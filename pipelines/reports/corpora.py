"""A corpus: the figures that it was stored with, and a few of its rows."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from datasets import Dataset

from pipelines.reports.layout import aligned, fields, section, shown
from rlnli.corpus.storage import corpus_record, open_corpus
from rlnli.data.label_space import list_labels
from rlnli.data.records import ANNOTATIONS, NO_LABEL, Schema
from rlnli.saved.corpus_record import Figures
from rlnli.tasks import task_named

_EXAMPLES, _MOST_CHARACTERS = 3, 200


def _examples(dataset: Dataset, schema: Schema, labels: list[str]) -> list[dict[str, Any]]:
    """Take rows from far apart, since neighbours often share a text."""
    wanted = ("id", *schema.named("text"), "label", "votes")
    dataset = dataset.select_columns([name for name in wanted if name in dataset.column_names])
    rows = [dataset[at] for at in sorted({len(dataset) * n // _EXAMPLES for n in range(_EXAMPLES)})]
    for row in rows:
        if labels:
            row["label"] = None if row["label"] == NO_LABEL else labels[row["label"]]
    return rows


def corpus_facts(path: Path) -> dict[str, Any]:
    record, first = corpus_record(path), next(iter(open_corpus(path).values()))
    schema, made, stored = (
        task_named(record.task).corpus.schema,
        record.annotations,
        record.model_dump(),
    )
    return {
        "kind": "corpus",
        "task": record.task,
        "labels": record.labels or None,
        "sources": record.sources,
        "splits": stored["splits"],
        "skipped": record.notes,
        "annotations": {
            column: made[column].annotator if column in made else "supplied"
            for column in ANNOTATIONS
            if schema.named(column)[0] in first.column_names
        },
        "annotators": stored["annotators"],
        "teachers": list(stored["teachers"].values()),
        "examples": _examples(first, schema, record.labels),
    }


def _example_lines(row: Mapping[str, Any]) -> Iterator[str]:
    answer = f": {shown(row['label'])}, votes {row.get('votes')}" if "label" in row else ""
    yield f"{shown(row.get('id'))}{answer}"[:_MOST_CHARACTERS]
    for text in (shown(text) for name, text in row.items() if name.startswith("text")):
        yield f"  {text[:_MOST_CHARACTERS]}..." if len(text) > _MOST_CHARACTERS else f"  {text}"


def corpus_lines(facts: Mapping[str, Any]) -> Iterator[str]:
    labels, side = facts["labels"] or [], task_named(facts["task"]).corpus
    annotations = ", ".join(f"{name} ({origin})" for name, origin in facts["annotations"].items())
    yield from fields(
        {
            "Kind": "corpus",
            "Task": facts["task"],
            "Labels": list_labels(labels),
            "Annotations": annotations or "none",
            "Annotators": len(facts["annotators"]) or None,
            "Teachers": ", ".join(teacher["model"] for teacher in facts["teachers"]),
        }
    )
    splits = {name: side.shown(Figures(**split), labels) for name, split in facts["splits"].items()}
    titles = dict.fromkeys(title for split in splits.values() for title in split)
    rows = [[title, *(split.get(title) for split in splits.values())] for title in titles]
    yield from section("Splits", aligned([["", *splits], *rows]))
    skipped = facts["skipped"].items()
    lines = (f"{split}: {n:,} {why}" for split, counts in skipped for why, n in counts.items())
    yield from section("Skipped", lines)
    examples = (line for row in facts["examples"] for line in _example_lines(row))
    yield from section(f"Rows of {next(iter(splits))}", examples)
