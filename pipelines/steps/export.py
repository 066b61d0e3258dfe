"""``rlnli export``: a model as ONNX, compared with the original on labelled pairs."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pipelines.readers.scored import source_at
from pipelines.reports.layout import aligned
from rlnli.data.rows.options import ReadOptions
from rlnli.errors import InputError, import_extra
from rlnli.export.runtime import open_export
from rlnli.export.writing import write_export
from rlnli.loading import load
from rlnli.metrics.evaluation import Answers, summary
from rlnli.saved.hub_classifier import HUB_PREFIX
from rlnli.saved.model_folder import find_model, holds_model
from rlnli.saved.unfinished import is_unfinished, mark_unfinished
from rlnli.support.markdown import escape
from rlnli.support.outputs import new_folder, require_vacant, write_text
from rlnli.tasks.pairs.labelled import LabelledPairs
from rlnli.tasks.pairs.predictor import Predictor

logger = logging.getLogger(__name__)

# A warning follows if a metric gets worse by more than this.
_ALLOWED = {"accuracy": -0.003, "ece": 0.01}


def _comparison(original: Answers, exported: Answers) -> Iterator[str]:
    old, new = (summary(own) for own in (original, exported))
    for name, allowed in _ALLOWED.items():
        before, after = (own.report.metrics[name] for own in (original, exported))
        if (after - before) / allowed > 1:
            logger.warning(f"Warning: {name} went from {before:.4f} to {after:.4f}.")
    one, other = (own.calibration.decide(own.probabilities) for own in (original, exported))
    yield f"On {len(one):,} pairs, {(one != other).sum():,} labels change."
    yield from aligned([["", "torch", "export"], *([n, old[n], new.get(n)] for n in old)])


def _card(model: Predictor, checks: list[str], *, int8: bool) -> str:
    names = escape(", ".join(own.name for own in model.scorers))
    report = "\n".join(f"    {line}" for line in checks)
    serving = (
        "It reads annotations, so it needs rlnli's whole installation."
        if any(own.reader.annotations for own in model.scorers)
        else "Without torch, install `requirements.txt`, then rlnli with `pip install --no-deps`."
    )
    return (
        f"# An rlnli export: {names}, in {'int8' if int8 else 'float32'}\n\n"
        f"Labels: {escape(', '.join(model.labels))}.\n\n"
        f"Open this folder with `rlnli.load` or `rlnli predict`. {serving}\n\n"
        f"## Checks at export\n\n{report}\n"
    )


@dataclass
class Export:
    out: Path
    model: Path | str
    data: Path | None
    options: ReadOptions
    split: str | None = None
    int8: bool = False
    stanza: Path | None = None

    def check(self) -> None:
        require_vacant(self.out)
        for module in ("onnx", "onnxruntime"):
            import_extra(module, extra="onnx")
        if (self.split or self.options.names_columns_or_labels) and not self.data:
            raise InputError("--split and the flags for columns need data. Name it after the run.")

    def run(self) -> Iterator[str]:
        if self.data and not self.data.exists():
            raise InputError(f"{self.data} does not exist.")
        source = Path(str(self.model).removeprefix(HUB_PREFIX)).expanduser()
        unfinished = holds_model(source) and is_unfinished(find_model(source))
        model = load(self.model, device="cpu", stanza=self.stanza)
        if not isinstance(model, Predictor):
            raise InputError(f"{self.model} gives no label to a pair. export takes those that do.")
        with new_folder(self.out) as folder:
            gap = write_export(folder, model, self.stanza, int8=self.int8)
            checks = [f"In float32, the graph's probabilities are within {gap:.0e} of torch's."]
            if self.data:
                data, exported = (
                    LabelledPairs(source_at(self.data, self.options, self.split, "dev")),
                    open_export(folder, self.stanza),
                )
                checks += _comparison(data.answers_of(model), data.answers_of(exported))
            elif self.int8:
                checks.append("What int8 costs is not measured: name labelled pairs after the run.")
            write_text(folder / "README.md", _card(model, checks, int8=self.int8))
            if unfinished:
                mark_unfinished(folder)
        yield from checks
        size = sum(file.stat().st_size for file in self.out.rglob("*") if file.is_file())
        yield f"Saved {self.out}: {size / 1e6:.1f} MB."
