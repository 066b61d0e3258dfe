"""A comparison as text, Markdown, LaTeX, CSV and a plot. Users' names stay text in each."""

import csv
import io
import re
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pipelines.reports.comparison.report_folder import RECORD, replace_report
from pipelines.reports.layout import aligned
from rlnli.metrics.names import METRICS
from rlnli.support import markdown
from rlnli.support.outputs import json_bytes

_LEVEL = 0.05
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
_LATEX |= {"[": "{[}", "*": "$^*$"} | {sign: "\\" + sign for sign in "&%$#_{}"}

Comparison = Mapping[str, Any]


def _figure(cell: Mapping[str, Any]) -> str:
    spread = "" if cell["deviation"] is None else f" ± {cell['deviation']:.3f}"
    star = "*" if cell.get("difference", {}).get("p_holm", 1) < _LEVEL else ""
    return f"{cell['mean']:.3f}{spread}{star}"


def _cells(comparison: Comparison) -> list[list[str]]:
    header = ["", "Runs", *(METRICS[metric].heading for metric in comparison["metrics"])]
    rows = comparison["rows"]
    return [header] + [
        [row["name"], str(len(row["runs"])), *map(_figure, row["metrics"].values())] for row in rows
    ]


def _tests(comparison: Comparison) -> Iterator[list[str]]:
    for row in comparison["rows"]:
        for metric, cell in row["metrics"].items():
            if test := cell.get("difference"):
                interval = "{:+.4f} to {:+.4f}".format(*test["interval"])
                figures = f"{test['mean']:+.4f}", interval, f"{test['p_holm']:.2g}"
                yield [row["name"], METRICS[metric].heading, *figures, " and ".join(test["varies"])]


def _caption(comparison: Comparison) -> str:
    parts = [f"Scores on {comparison['data']}."]
    if any(len(row["runs"]) > 1 for row in comparison["rows"]):
        parts.append("Mean ± sample deviation over seeds.")
    if any(_tests(comparison)):
        parts.append(
            f"* differs from {comparison['baseline']} (paired t-test, Holm-corrected p < {_LEVEL})."
        )
    return " ".join(parts)


def _test_table(comparison: Comparison) -> list[list[str]]:
    header = ["", "Metric", "Difference", "95% interval", "Corrected p", "Allows for"]
    return [header, *tests] if (tests := list(_tests(comparison))) else []


def lines(comparison: Comparison) -> Iterator[str]:
    yield from (*aligned(_cells(comparison)), "", *aligned([[_caption(comparison)]]))
    if tests := _test_table(comparison):
        yield from ("", *aligned(tests))


def _markdown(comparison: Comparison) -> str:
    main, tests = _cells(comparison), _test_table(comparison)
    parts = [markdown.table(main[0], main[1:]), markdown.escape(_caption(comparison))]
    return "\n\n".join(parts + ([markdown.table(tests[0], tests[1:])] if tests else [])) + "\n"


def _latex(comparison: Comparison) -> str:
    def text(cell: str) -> str:
        return " ".join(cell.split()).translate(str.maketrans(_LATEX))

    header, *rows = (" & ".join(map(text, row)) + r" \\" for row in _cells(comparison))
    columns = "lr" + "l" * len(comparison["metrics"])
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs}.",
            r"\begin{table}",
            r"\centering",
            rf"\begin{{tabular}}{{{columns}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}",
            rf"\caption{{{text(_caption(comparison))}}}",
            "\\end{table}\n",
        ]
    )


def _csv(comparison: Comparison) -> str:
    def text(cell: str) -> str:
        return re.sub(r"^(?=\s*[=+\-@])", "'", cell)  # Else a spreadsheet would run it.

    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(["row", "run", "seed", *comparison["metrics"]])
    for row in comparison["rows"]:
        values = (cell["values"] for cell in row["metrics"].values())
        for run, *figures in zip(row["runs"], row["seeds"], *values, strict=True):
            writer.writerow([text(row["name"]), text(run), *figures])
    return stream.getvalue()


def _plot(comparison: Comparison) -> Figure:
    """Draw a panel for each metric: a dot for each run, over the mean and its deviation."""
    rows, metrics = comparison["rows"], comparison["metrics"]
    names = [textwrap.fill(row["name"], 32, max_lines=3) for row in rows]
    size = (2.2 + 1.9 * len(metrics), min(0.9 + 0.45 * len(rows), 60))
    figure = Figure(figsize=size, dpi=200, layout="constrained")
    panels = figure.subplots(
        1, len(metrics), sharey=True, squeeze=False, gridspec_kw={"wspace": 0.1}
    )[0]
    for axes, metric in zip(panels, metrics, strict=True):
        for height, row in enumerate(rows):
            cell = row["metrics"][metric]
            if row["name"] == comparison["baseline"]:
                axes.axvline(cell["mean"], color="grey", linestyle=":", linewidth=1)
            axes.errorbar(cell["mean"], height, xerr=cell["deviation"], fmt="D", color="C0", ms=5)
            if len(values := cell["values"]) > 1:
                axes.plot(values, [height + 0.2] * len(values), ".", color="0.3", ms=4)
        axes.set_xlabel(f"{METRICS[metric].heading} {'↓' if METRICS[metric].sign < 0 else '↑'}")
        axes.xaxis.set_major_locator(MaxNLocator(3))
        axes.ticklabel_format(axis="x", useOffset=False)
        axes.margins(x=0.1)
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_yticks(range(len(rows)), names, parse_math=False)
    panels[0].set_ylim(len(rows) - 0.5, -0.5)
    return figure


def write_report(folder: Path, comparison: Comparison) -> None:
    files = {RECORD: json_bytes(comparison)}
    for name, write in (("table.md", _markdown), ("table.tex", _latex), ("runs.csv", _csv)):
        files[name] = write(comparison).encode()
    figure = _plot(comparison)
    for kind in ("pdf", "png"):
        # Many publishers refuse the Type 3 fonts that matplotlib embeds by default.
        with rc_context({"pdf.fonttype": 42}):
            figure.savefig(content := io.BytesIO(), format=kind)
        files[f"plot.{kind}"] = content.getvalue()
    replace_report(folder, files)
