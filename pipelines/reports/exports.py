"""An export beside the model that it came from, on labelled pairs."""

import logging
from collections.abc import Iterator

from pipelines.reports.scores import side_by_side
from rlnli.metrics.evaluation import Answers
from rlnli.tasks.pairs.matching import Match

logger = logging.getLogger(__name__)

# A warning follows if a metric gets worse by more than this.
_ALLOWED = {"accuracy": -0.003, "ece": 0.01}


def comparison_lines(original: Answers, exported: Answers) -> Iterator[str]:
    for name, allowed in _ALLOWED.items():
        before, after = original.report.metrics[name], exported.report.metrics[name]
        if (after - before) / allowed > 1:
            logger.warning(f"Warning: {name} went from {before:.4f} to {after:.4f}.")
    one, other = (each.calibration.decide(each.probabilities) for each in (original, exported))
    unit = original.match.task.unit if isinstance(original.match, Match) else "rows"
    yield f"On {len(one):,} {unit}, {(one != other).sum():,} labels change."
    yield from side_by_side(torch=original, export=exported)
