"""What a run trains when no model is named: a backbone and settings that suit the corpus.

The choice hangs on the corpus and on whether there is a GPU, and not on a machine's speed, so
that it repeats. It becomes the run's settings, so a resumed run does not choose again.
"""

import logging
import math
import random
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from huggingface_hub import hf_hub_download

from rlnli.data.label_space import is_inference
from rlnli.data.languages import why_not_english
from rlnli.data.records import NO_LABEL, TEACHERS, per_text
from rlnli.data.targets import elected, gold_and_votes
from rlnli.errors import InputError, brief, import_extra
from rlnli.models.transformer import TransformerSettings
from rlnli.saved.model_folder import BACKBONE_CONFIG, BACKBONE_WEIGHTS
from rlnli.settings import EmbedderSettings
from rlnli.support.wording import option
from rlnli.tasks import task_named
from rlnli.tasks.splits import Splits

logger = logging.getLogger(__name__)


class Candidate(NamedTuple):
    name: str
    millions: int  # Of weights besides word pieces, which is what a step costs.
    merit: str


_SENTENCES, _INFERENCE = "learnt what sentences mean", "learnt to compare two texts by inference"
_MULTILINGUAL = Candidate(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", 22, "reads many languages"
)
# By what the texts are, with the strongest first.
BACKBONES = {
    "English texts": (Candidate("sentence-transformers/all-MiniLM-L6-v2", 11, _SENTENCES),),
    "English pairs": (
        Candidate("MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli", 86, _INFERENCE),
        Candidate("cross-encoder/nli-deberta-v3-xsmall", 22, _INFERENCE),
    ),
    "English answers to rank": (
        Candidate("cross-encoder/ms-marco-MiniLM-L6-v2", 11, "learnt to rank passages"),
    ),
    "texts in any language": (_MULTILINGUAL,),
    "pairs in any language": (
        Candidate("MoritzLaurer/mDeBERTa-v3-base-mnli-xnli", 86, f"{_INFERENCE} in many languages"),
        _MULTILINGUAL,
    ),
}
# Products that a run may spend. Two cores make about 1e13 in a minute, and a GPU 1e15.
_ALLOWANCE = {"cpu": 3e14, "cuda": 3e16}
_EPOCHS_AFFORDED, _MOST_EPOCHS = 15, 20  # A backbone is taken if the allowance has room for 15.
_USUAL_MILLIONS = 22  # Of a backbone that the user names.
_SMALL_BATCH, _BATCH, _FEW_ROWS = 16, 32, 2000
_PATIENCE, _PATIENT_STEPS = 2, 50  # Epochs, and the updates that those must hold.
_FEW_OVERRULED = 0.01  # A share of the gold labels that may be slips.
_ROWS_SAMPLED, _CHARACTERS_PER_PIECE = 2000, 4


class Choice(NamedTuple):
    settings: dict[str, Any]
    reasons: list[str]


def asks_for_matcher(keys: Mapping[str, Any]) -> bool:
    """Say whether settings only make sense for a model that reads words with our embedder."""
    usual = {f"embedder.{name}": value for name, value in EmbedderSettings()}
    shared = {f"model.{name}" for name in TransformerSettings.model_fields}
    return bool(keys.get("vectors")) or any(
        key.startswith(("model.", "embedder."))
        and key not in shared
        and usual.get(key, ()) != value
        for key, value in keys.items()
    )


def _way_out(splits: Splits) -> str:
    matcher = option("model", task_named(splits.task).training.default_model)
    return f"train a weaker model that needs no download, with {matcher}"


def _fetch(name: str) -> None:
    """This finds a copy in the cache too, when the hub cannot be reached."""
    for file in () if Path(name).is_dir() else (BACKBONE_CONFIG, BACKBONE_WEIGHTS):
        hf_hub_download(name, file)


def _sample(splits: Splits) -> list[tuple[str, ...]]:
    train = splits.train
    rows = random.Random(0).sample(range(len(train)), min(len(train), _ROWS_SAMPLED))
    columns = (train[name].take(rows).to_pylist() for name in per_text(train, "text"))
    return list(zip(*columns, strict=True))


def _kind(splits: Splits, sample: list[tuple[str, ...]]) -> tuple[str, str]:
    """Return a key of ``BACKBONES``, and what shows it."""
    unit = "pairs" if len(sample[0]) == 2 else "texts"
    if evidence := why_not_english([text for row in sample for text in row]):
        return f"{unit} in any language", f"{evidence}, so they may not be English"
    kind = f"English {'answers to rank' if task_named(splits.task).training.ranks else unit}"
    return kind, f"these are {kind}"


def _backbone(
    splits: Splits, sample: list[tuple[str, ...]], most_millions: float, device: str
) -> tuple[Candidate, list[str]]:
    kind, evidence = _kind(splits, sample)
    candidates = BACKBONES[kind]
    affordable = [one for one in candidates if one.millions <= most_millions] or candidates[-1:]
    reasons, faults = [], []
    if stronger := [one.name for one in candidates if one not in affordable]:
        reasons.append(
            f"a smaller backbone than {stronger[0]}, which is slow for {len(splits.train):,} rows "
            f"on {'a GPU' if device == 'cuda' else 'a CPU'}."
        )
    for candidate in affordable:
        try:
            _fetch(candidate.name)
        except Exception as error:  # The hub's client and the network each raise their own kinds.
            faults.append(f"{candidate.name} cannot be downloaded: {brief(error)}")
            reasons.append(f"another backbone than {candidate.name}, which cannot be downloaded.")
        else:
            why = f"model.backbone={candidate.name}, since {evidence}, and it {candidate.merit}."
            return candidate, [why, *reasons]
    raise InputError(
        f"The default model starts from the Hugging Face hub, and {faults[-1]}\nGo online, or name "
        f"an encoder on this machine with {option('backbone', 'FOLDER')}, or {_way_out(splits)}."
    )


def _target(splits: Splits, given: Mapping[str, Any]) -> Choice:
    if given.keys() & {"objective.target", "objective.reward"}:
        return Choice({}, [])
    gold, votes = gold_and_votes(splits.train)
    has_gold, several = gold != NO_LABEL, int((votes.sum(axis=1) > 1).sum())
    overruled = int((has_gold & (gold != elected(votes))).sum())
    # A scale breaks its own ties, and a teacher can only be learnt from as votes.
    needs_votes = task_named(splits.task).training.ordered or TEACHERS in splits.train.column_names
    if overruled > _FEW_OVERRULED * has_gold.sum() and not needs_votes:
        why = (
            f"objective.target=gold, since on {overruled:,} rows the gold label is not the votes' "
            "majority, so it comes from elsewhere. objective.target=votes learns the votes instead."
        )
        return Choice({"objective.target": "gold"}, [why])
    why = f"objective.target=votes, since {several:,} rows have several votes. Ties train too."
    return Choice({"objective.target": "votes"}, [why] if several else [])


def _pace(n_rows: int, epochs_afforded: float, given: Mapping[str, Any]) -> Choice:
    batch_size = _SMALL_BATCH if n_rows < _FEW_ROWS else _BATCH
    steps = math.ceil(n_rows / int(given.get("batch_size") or batch_size))
    patience = max(_PATIENCE, min(math.ceil(_PATIENT_STEPS / steps), _MOST_EPOCHS // 4))
    settings = {
        "batch_size": batch_size,
        "epochs": min(max(round(epochs_afforded), 1), _MOST_EPOCHS),
        "patience": patience,
        "optimizer.schedule": "restarts",
        # On few rows an epoch without a record is often chance, so it costs less.
        "optimizer.decay": round(0.5 ** (_PATIENCE / patience), 2),
    }
    why = (
        f"patience={patience}, so that it stops when dev stops improving, and at most "
        f"epochs={settings['epochs']}, which suits the size of the corpus."
    )
    return Choice(settings, [] if given.keys() & {"epochs", "patience"} else [why])


def choose(splits: Splits, given: Mapping[str, Any], *, max_length: int, device: str) -> Choice:
    """Return settings for ``transformer`` to lay under the ``given`` ones, and the reasons."""
    try:
        import_extra("transformers", extra="transformers")
    except InputError as error:
        raise InputError(
            f"The default model is a transformer. {error}\nOr {_way_out(splits)}."
        ) from error
    sample = _sample(splits)
    pieces = (sum(len(text) / _CHARACTERS_PER_PIECE + 2 for text in row) for row in sample)
    per_epoch = len(splits.train) * sum(min(count, max_length) for count in pieces) / len(sample)
    # A weight meets each piece in six products, forward and backward.
    afforded = _ALLOWANCE.get(device, _ALLOWANCE["cpu"]) / (6e6 * per_epoch)  # Epochs x millions.
    settings: dict[str, Any] = {}
    millions, reasons = _USUAL_MILLIONS, ["transformer, since a pretrained model learns most."]
    if not (given.get("model.backbone") or given.get("init")):
        backbone, why = _backbone(splits, sample, afforded / _EPOCHS_AFFORDED, device)
        settings["model.backbone"], millions = backbone.name, backbone.millions
        reasons += why
        if _INFERENCE in backbone.merit and is_inference(splits.labels):
            reasons.append(
                "its own head, matched by name, since the labels are those of inference."
            )
    for part in (_target(splits, given), _pace(len(splits.train), afforded / millions, given)):
        settings |= part.settings
        reasons += part.reasons
    return Choice(settings, reasons)
