"""A model's scores as text."""

from collections.abc import Iterator, Mapping
from typing import Any

from pipelines.reports.layout import aligned, section, shown
from rlnli.metrics.evaluation import Answers, summary
from rlnli.metrics.names import METRICS
from rlnli.metrics.support import SUPPORT, separation

_OF_THE_PRIOR = ("prior_source", "beats_prior")


def _table(rows: list[dict[str, Any]]) -> Iterator[str]:
    return aligned([list(rows[0]), *(list(row.values()) for row in rows)] if rows else [])


def score_lines(scores: Mapping[str, Any], meanings: Mapping[str, str]) -> Iterator[str]:
    meanings = {name: metric.meaning for name, metric in METRICS.items()} | dict(meanings)
    intervals = scores.get("intervals")
    rows = [["", "", "95% interval", ""]] if intervals else []
    for name, value in scores.items():
        if not isinstance(value, dict | list) and name not in _OF_THE_PRIOR:
            interval = [" to ".join(map(shown, intervals.get(name, ())))] if intervals else []
            rows.append([name, value, *interval, meanings.get(name, "")])
    yield from aligned(rows)
    labels = [{"label": name, **row} for name, row in scores.get("per_label", {}).items()]
    yield from section("By gold label", _table(labels))
    yield from section("Within each group", _table(scores.get("by_group", [])))
    title = "By the share of the votes that the commonest label has"
    yield from section(title, _table(scores.get("by_agreement", [])))
    yield from section("On the most confident rows", _table(scores.get("by_coverage", [])))
    if votes := scores.get("single_votes"):
        kinds = ("with_names", "without_names")[not votes["by_known_annotators"] :]
        title = "On {n:,} single votes, {by_known_annotators:,} by annotators that the model knows"
        table = _table([{"": kind.replace("_", " "), **votes[kind]} for kind in kinds])
        yield from section(title.format_map(votes), table)
    even = [scores["uniform"]] if "uniform" in scores else []
    yield from section("With the same probability for every label", _table(even))
    if "prior" in scores:
        shares = ", ".join(
            f"{shown(name)} {share:.0%}" for name, share in scores["prior_shares"].items()
        )
        verdict = "beats" if scores["beats_prior"] else "does not beat"
        lines = [shares, *_table([scores["prior"]]), f"The model {verdict} this baseline."]
        yield from section(f"With the label shares of {scores['prior_source']}", lines)


def side_by_side(**columns: Answers) -> Iterator[str]:
    """Show the calibration and the main scores of several models on the same rows."""
    found = [
        answers.model_calibration.model_dump(exclude_none=True, exclude={"checking"})
        | (separation(answers) if answers.match.space == SUPPORT else {})
        | summary(answers)
        for answers in columns.values()
    ]
    names = dict.fromkeys(name for figures in reversed(found) for name in figures)
    return aligned([["", *columns], *([name, *(of.get(name) for of in found)] for name in names)])
