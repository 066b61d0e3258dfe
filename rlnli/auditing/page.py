"""The HTML of an audit: one file that holds its data, and asks the network for nothing."""

import base64
import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from rlnli.auditing.findings import Findings
from rlnli.crowd.rates import LEVEL
from rlnli.data.ballots import NAMELESS
from rlnli.data.records import NO_LABEL
from rlnli.errors import visible

_TEMPLATES = Path(__file__).with_name("templates")
_MOST_CHARACTERS, _LABELS_SHOWN, _LEAST_SHOWN = 1000, 3, 0.01


def _shown(text: str) -> str:
    return visible(text[:_MOST_CHARACTERS]) + ("…" if len(text) > _MOST_CHARACTERS else "")


def _items(found: Findings, places: np.ndarray) -> Iterator[dict[str, Any]]:
    ballots, probabilities = found.ballots, found.consensus.probabilities
    voters = np.append(places, NAMELESS)[ballots.annotators]
    votes = np.stack([voters, ballots.labels, ballots.counts], axis=1).tolist()
    starts = np.searchsorted(ballots.rows, np.arange(ballots.n_rows + 1))
    likeliest = np.argsort(-probabilities, axis=1, kind="stable")[:, :_LABELS_SHOWN].tolist()
    others = {"majority": found.majority, "model": found.objection, "gold": found.own_gold}
    for row in found.item_order:
        # Rounded down, so that only a certain label reads as 100%.
        top = [[at, int(probabilities[row, at] * 1000) / 1000] for at in likeliest[row]]
        top[1:] = [entry for entry in top[1:] if entry[1] >= _LEAST_SHOWN]
        yield {
            "id": _shown(f"{found.splits[row]}: " if found.splits else "") + _shown(found.ids[row]),
            "texts": [_shown(texts[row]) for texts in found.texts.values()],
            "top": [] if found.best[row] == NO_LABEL else top,
            "votes": votes[starts[row] : starts[row + 1]],
            "known": bool(found.known[row] != NO_LABEL),
        } | {name: None if of[row] == NO_LABEL else int(of[row]) for name, of in others.items()}


def _annotators(found: Findings) -> Iterator[dict[str, Any]]:
    cells = found.confusions
    figures = np.stack([cells.truths, cells.answers, cells.votes, *cells.rates, cells.usual], 1)
    starts = np.searchsorted(cells.annotators, np.arange(len(found.ballots.names) + 1)).tolist()
    for at in found.annotator_order:
        is_judged, mistake = found.annotators.checked[at] > 0, found.standing_out.get(at)
        interval = [round(float(of[at]), 3) if is_judged else None for of in found.reliability]
        yield {
            "name": _shown(found.ballots.names[at]),
            "votes": int(found.annotators.votes[at]),
            **dict(zip(("reliability", "low", "high"), interval, strict=True)),
            "cells": figures[starts[at] : starts[at + 1]].round(3).tolist() if is_judged else [],
            "mistake": None if mistake is None else mistake - starts[at],
        }


def render(found: Findings) -> str:
    data = {
        "labels": list(map(_shown, found.space.names)),
        "middle": found.middle,
        "annotators": list(_annotators(found)),
        "items": list(_items(found, np.argsort(found.annotator_order))),
    }
    script = (_TEMPLATES / "page.js").read_text("utf-8")
    loader = FileSystemLoader(_TEMPLATES)
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return templates.get_template("page.html").render(
        data=data,
        summary=map(visible, found.summary()),
        level=f"{LEVEL:.0%}",
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
