"""The name by which a corpus knows a model that taught it."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel

from rlnli.tasks.pairs.predictor import Predictor
from rlnli.tasks.pairs.zero_shot import ZeroShot

# Corpora of format 4 name a teacher by a digest of the repr that its settings then had. This is
# that repr's class and keys, in order. It describes stored files, so it never follows the code.
_PAIR = "hidden dropout symmetric"
_CAFE = f"{_PAIR} compress factors gain standardise inter cat sub mul pool head head_width"
_CSRAN = f"{_CAFE} input_depth stack layers refine co_stack project aggregation_depth"
_FORMAT_4 = {
    "cafe": ("CafeSettings", f"{_CAFE} input_layers bidirectional"),
    "csran": ("CsranSettings", _CSRAN),
    "csran-highway": ("CsranSettings", _CSRAN),
    "dman": ("DmanSettings", f"{_PAIR} attention head growing_dropout encoder_only"),
    "drcn": (
        "DrcnSettings",
        f"{_PAIR} layers attention sharpness carry_embeddings carry_recurrent carry_attentive "
        "autoencoders bottleneck head_width batch_norm word_dropout",
    ),
    "esim": ("PairSettings", _PAIR),
    "marker": ("MarkerSettings", f"{_PAIR} second_only"),
    "mwan": (
        "MwanSettings",
        f"{_PAIR} concat bilinear dot minus matching gate inside share_inside mix pool",
    ),
    "san": (
        "SanSettings",
        f"{_PAIR} lexicon maxout keys project start steps single_step prediction_dropout head "
        "sequence_dropout weight_norm",
    ),
    "transformer": ("TransformerSettings", "backbone tune_words symmetric"),
    "tree-esim": ("PairSettings", _PAIR),
}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


class TeacherIdentity:
    """A teacher is its weights. Its settings, its place and its calibration play no part."""

    def __init__(self, predictor: Predictor) -> None:
        self._members = [(scorer, *scorer.identity()) for scorer in predictor.scorers]
        lines = sorted(f"{weights} {scorer.share:.6f}" for scorer, weights, _ in self._members)
        # Asked other questions, a zero-shot model is another teacher.
        self._hypotheses = predictor.hypotheses if isinstance(predictor, ZeroShot) else []
        lines += sorted(self._hypotheses)
        self.digest = _digest("\n".join(lines))

    @property
    def answers_digest(self) -> str:
        """Digest all that decides its answers before calibration, as the key of a cache."""
        parts = [
            (weights, settings, scorer.labels, scorer.reader.max_length, scorer.temperature)
            for scorer, weights, settings in self._members
        ]
        return _digest(
            self.digest + json.dumps([*parts, *self._hypotheses], default=BaseModel.model_dump)
        )

    def keys_in(self, teachers: Mapping[str, Mapping[str, Any]]) -> list[str]:
        """Return the keys under which a corpus's record of teachers has this one."""
        return [
            key
            for key, entry in teachers.items()
            if key == self.digest or key in self._format_4_digests(entry["model"])
        ]

    def _format_4_digests(self, stored_name: str) -> Iterator[str]:
        # A Hugging Face classifier had its folder's name among its settings, and a BERT-like one
        # was read to two pieces fewer.
        for renamed in ({}, {"backbone": stored_name.rpartition(" ")[0]}):
            for fewer in (0, 1, 2):
                yield self._format_4_digest(renamed, fewer)

    def _format_4_digest(self, renamed: Mapping[str, str], fewer: int) -> str:
        others = [scorer.share for scorer, *_ in self._members[1:]]
        shares, parts = [1 - sum(others), *others], []
        for (scorer, weights, settings), share in zip(self._members, shares, strict=True):
            shown = repr(scorer.name)  # An export has no settings.
            if isinstance(settings, BaseModel):
                kind, keys = _FORMAT_4.get(scorer.name, ("", ""))
                values = {**settings.model_dump(), **renamed}
                shown = f"{kind}({', '.join(f'{key}={values[key]!r}' for key in keys.split())})"
            rest = (
                list(scorer.labels),
                scorer.reader.max_length - fewer,
                share,
                scorer.temperature,
            )
            parts.append(f"({weights!r}, {shown}, {', '.join(map(repr, rest))})")
        return _digest(f"[{', '.join(parts)}]")
