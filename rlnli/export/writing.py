"""A model into an export's folder, and the check that it still answers as it did."""

import logging
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pyarrow as pa

from rlnli.data.records import text_table
from rlnli.errors import InputError, brief, import_extra
from rlnli.export.runtime import open_export
from rlnli.export.tracing import quantise, trace
from rlnli.features.batches import Featurizer
from rlnli.saved.calibration import store_calibration
from rlnli.saved.cards import CARD, TEMPLATES, render
from rlnli.saved.exports import (
    ExportRecord,
    MemberRecord,
    featurizer_chain,
    member_folders,
    write_reader,
)
from rlnli.saved.model_folder import GRAPH, OPINIONS, seal
from rlnli.saved.opinions import store_opinions
from rlnli.saved.unfinished import mark_unfinished
from rlnli.support.outputs import write_text
from rlnli.support.wording import option
from rlnli.tasks import task_named
from rlnli.tasks.pairs.predictor import Predictor, Scorer
from rlnli.tasks.pairs.scorer import NetworkScorer

logger = logging.getLogger(__name__)

_TOLERANCE = 1e-3
_INT8_TOLERANCE = 0.3  # Far above rounding, since the checked texts are odd ones.
# What rlnli itself imports while an export predicts, from Python or on a file in the shell.
_SERVING = (
    *("datasets", "filelock", "jinja2", "nltk", "numpy", "openpyxl", "pandas", "pooch", "pyarrow"),
    *("pydantic", "pyyaml", "regex", "requests", "safetensors", "scipy", "tqdm", "typer"),
)
_WORDS = "The tall woman near a café reads , while two dogs do not sleep ."
# By batch, the lengths of each pair's texts. None is a shape that was traced.
_CHECKED = [[(1, 1)], [(9, 3)], [(0, 4), (5, 0), (2, 13), (30, 6), (7, 7)]]


def _exportable(scorer: Scorer) -> NetworkScorer:
    if not isinstance(scorer, NetworkScorer):
        raise InputError("This is an export already. Name the run that it came from.")
    chain = featurizer_chain(scorer.reader if isinstance(scorer.reader, Featurizer) else None)
    obstacles = {
        "trees, which give each batch a graph of its own": any(link.trees for link in chain),
        "contextual vectors, which need torch": any(link.contextual for link in chain),
        "roles, whose labeller needs torch": "srl" in scorer.reader.annotations,
        "padding as if it were text": getattr(scorer.network, "padding", None) == "none",
    }
    if met := [obstacle for obstacle, is_met in obstacles.items() if is_met]:
        raise InputError(
            f"This {scorer.name} cannot be exported: it reads {met[0]}. It can teach a model "
            "that does not: see 'rlnli teach'."
        )
    if scorer.reader.annotations:
        logger.warning(
            f"This {scorer.name} reads {', '.join(scorer.reader.annotations)}, so its export still "
            "needs the annotator, and with it torch."
        )
    return scorer


def _answers(scorer: Scorer, table: pa.Table) -> np.ndarray:
    """Return the crowd's answers, and below them those of a few annotators."""
    pairs = scorer.reader.encode(table)
    if not scorer.opinions:
        return scorer.probabilities(pairs)
    crowd, features = scorer.with_features(pairs)
    rows = np.arange(len(crowd))
    people = rows % len(scorer.opinions.keys)
    return np.vstack([crowd, scorer.opinions.answers(crowd, features, rows, people)])


def _largest_gap(one: Scorer, other: Scorer) -> float:
    words, gaps = _WORDS.split() * 3, []
    for lengths in _CHECKED:
        pairs = [(" ".join(words[:a]), " ".join(words[2 : 2 + b])) for a, b in lengths]
        table = text_table(pairs, task_named(one.task).corpus.schema)
        gaps.append(np.abs(_answers(one, table) - _answers(other, table)).max())
    return float(np.max(gaps))


def _requirements(record: ExportRecord) -> str:
    versions = {name: version(name) for name in _SERVING}
    if not all(isinstance(member.reader, list) for member in record.members):
        versions["tokenizers"] = version("tokenizers")
    versions["onnxruntime"] = import_extra("onnxruntime", extra="onnx").__version__
    return "".join(f"{name}=={versions[name]}\n" for name in sorted(versions))


def write_export(folder: Path, model: Predictor, stanza: Path | None, *, int8: bool) -> float:
    """Return the largest gap between a probability of torch's and of the float32 graph's."""
    scorers = list(map(_exportable, model.scorers))
    places, members = member_folders(folder, len(scorers)), []
    for place, scorer in zip(places, scorers, strict=True):
        members.append(
            MemberRecord(
                name=scorer.name,
                labels=scorer.labels,
                label_shares=scorer.label_shares,
                share=scorer.share,
                temperature=scorer.temperature,
                annotators=scorer.annotators,
                reader=write_reader(place, scorer.reader),
            )
        )
        store_opinions(place, scorer.opinions)
    record = ExportRecord(
        task=model.task, int8=int8, reads_either=model.reads_either, members=members
    )
    record.write(folder)
    store_calibration(folder, model.calibration)
    write_text(folder / "requirements.txt", _requirements(record))

    def largest_gap() -> float:
        logger.info("Checking it against torch.")
        seal(folder)
        exported = open_export(folder, stanza).scorers
        return float(np.max(list(map(_largest_gap, scorers, exported))))

    try:
        for place, scorer in zip(places, scorers, strict=True):
            logger.info(f"Tracing {scorer.name} into a graph.")
            trace(scorer, place / GRAPH)
        gap = largest_gap()
        if not gap <= _TOLERANCE:
            raise ValueError(f"on batches of other sizes, its probabilities are off by {gap:.3g}.")
        for place in places if int8 else ():
            logger.info("Rounding its weights to 8 bits.")
            quantise(place / GRAPH)
        if int8 and not (rounded := largest_gap()) <= _INT8_TOLERANCE:
            raise ValueError(
                f"in int8, its probabilities are off by {rounded:.2f}. Omit {option('int8', True)}."
            )
    except (InputError, OSError):
        raise
    except Exception as error:  # A backbone may use any operator, and each fails in its own way.
        raise InputError(f"This model cannot be exported: {brief(error)}") from error
    return gap


def write_card(folder: Path, checks: list[str], *, unfinished: bool) -> None:
    facts = {"record": ExportRecord.read(folder), "has_opinions": any(folder.rglob(OPINIONS))}
    card = render(TEMPLATES / "export.md.jinja", checks=checks, **facts)
    write_text(folder / CARD, card)
    if unfinished:
        mark_unfinished(folder)
