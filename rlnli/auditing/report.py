"""An audit's tables, and the folder that holds them."""

import html
import os
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rlnli.auditing.findings import Findings
from rlnli.auditing.page import render
from rlnli.data.records import NO_LABEL
from rlnli.support.outputs import new_folder, write_text
from rlnli.support.table_files import write_table

PAGE = "index.html"
_DIGITS = 6


class Audit:
    """Made by ``rlnli.audit``. A notebook displays its page."""

    def __init__(self, found: Findings) -> None:
        self._found = found
        self._labels = np.array([*found.space.names, None])  # NO_LABEL indexes the last.

    @property
    def summary(self) -> list[str]:
        return list(self._found.summary())

    @cached_property
    def items(self) -> pd.DataFrame:
        """Each item's consensus, the most doubtful first."""
        found, labels, probabilities = self._found, self._labels, self._found.probabilities
        columns: dict[str, Any] = {
            "item": found.ids,
            "consensus": labels[found.best],
            "confidence": found.confidence,
            **{f"p_{name}": probabilities[:, at] for at, name in enumerate(found.space.names)},
        }
        if found.space.is_ordered:
            columns["expected"] = probabilities @ np.array(found.space.points)
        columns |= {
            "votes": found.votes.sum(axis=1).astype(int),
            "majority": labels[found.majority],
        }
        for name, given in {"model": found.model, "known": found.known}.items():
            if (given != NO_LABEL).any():
                columns[name] = labels[given]
        if (found.own_gold != NO_LABEL).any():
            columns["gold"] = labels[found.gold]
        if found.splits:
            columns["split"] = found.splits
        return pd.DataFrame(columns | found.texts).iloc[found.item_order].reset_index(drop=True)

    @cached_property
    def confusions(self) -> pd.DataFrame:
        """How often each annotator gives each answer to each true label, beside the crowd."""
        cells = self._found.confusions
        columns = {
            "annotator": np.array(self._found.ballots.names, object)[cells.annotators],
            "truth": self._labels[cells.truths],
            "answer": self._labels[cells.answers],
            **dict(zip(("rate", "rate_low", "rate_high"), cells.rates, strict=True)),
            "crowd_rate": cells.usual,
        }
        return pd.DataFrame(columns)[self._found.annotators.checked[cells.annotators] > 0]

    @cached_property
    def annotators(self) -> pd.DataFrame:
        """Each annotator's reliability, the least reliable first."""
        found, names = self._found, ("reliability", "reliability_low", "reliability_high")
        columns = {
            "annotator": found.ballots.names,
            "votes": found.annotators.votes,
            **dict(zip(names, found.reliability, strict=True)),
            "accuracy": found.annotators.accuracy(),
        }
        mistakes = self.confusions.loc[list(found.standing_out.values())].drop(columns="annotator")
        mistakes = mistakes.set_axis(list(found.standing_out)).add_prefix("mistake_")
        table = pd.DataFrame(columns).join(mistakes)
        return table.iloc[found.annotator_order].reset_index(drop=True)

    @cached_property
    def html(self) -> str:
        return render(self._found)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write items.csv, annotators.csv and index.html into a new or empty folder."""
        with new_folder(Path(folder).expanduser()) as partial:
            for name, table in {"items": self.items, "annotators": self.annotators}.items():
                rows = table.round(_DIGITS).to_dict("records")
                write_table(partial / f"{name}.csv", rows, columns=list(table))
            write_text(partial / PAGE, self.html)

    def _repr_html_(self) -> str:
        frame = (
            'sandbox="allow-scripts" title="Audit" style="width: 100%; height: 640px; border: 0"'
        )
        return f'<iframe {frame} srcdoc="{html.escape(self.html)}"></iframe>'
