"""``rlnli.load``, which imports torch only for a model that needs it."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, overload

from rlnli.errors import InputError
from rlnli.export.runtime import open_export
from rlnli.metrics.calibration import Calibration
from rlnli.saved.exports import is_export
from rlnli.saved.model_folder import HUB_PREFIX, from_unfinished_run, is_hub_classifier
from rlnli.saved.unfinished import warn_if_unfinished
from rlnli.tasks import task_named
from rlnli.tasks.pairs.matching import usual_name
from rlnli.tasks.pairs.predictor import Predictor
from rlnli.tasks.predicting import Model, Origin

if TYPE_CHECKING:
    from rlnli.saved.ensembles import Member

Place = str | os.PathLike[str]
Kind = TypeVar("Kind", bound=Model[Any])
DEFAULT_MODEL = f"{HUB_PREFIX}MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


@overload
def load(path: Place, *, device: str | None = None, stanza: Place | None = None) -> Predictor: ...
@overload
def load(
    path: Place, kind: type[Kind], *, device: str | None = None, stanza: Place | None = None
) -> Kind: ...
def load(
    path: Place,
    kind: type[Model[Any]] | None = None,
    *,
    device: str | None = None,
    stanza: Place | None = None,
) -> Model[Any]:
    """Open a run, the model folder from one, or an export.

    The model ``srl`` opens as a ``Labeller``, and ``dcn`` as an ``Answerer``. A type checker cannot
    see into the folder, and takes the result for a ``Predictor`` unless ``kind`` says otherwise.

    Args:
        path: the folder, or ``"hf:NAME"`` for a Hugging Face classifier as it comes, or
            ``"default"`` for the inference model that ``rlnli.check`` uses.
        kind: the class that the model must have.
        device: a torch device such as ``"cpu"``. By default, CUDA if it is there.
        stanza: where the stanza models are that annotated its corpus, if they have moved.
    """
    model = open_model(path, device=device, stanza=stanza)
    if kind and not isinstance(model, kind):
        raise InputError(f"{path} opens as {type(model).__name__}, not as {kind.__name__}.")
    return model


def named_model(given: Place) -> Place:
    return DEFAULT_MODEL if given == "default" and not os.path.lexists(given) else given


def open_model(
    given: Place | Model[Any], *, device: str | None = None, stanza: Place | None = None
) -> Model[Any]:
    """Open a model of any task, unless it is open already."""
    if not isinstance(given, str | os.PathLike):
        if not hasattr(given, "answers"):
            raise InputError(f"Expected a model or its folder, got {type(given).__name__}.")
        return given
    given = named_model(given)
    moved = Path(stanza).expanduser() if stanza else None
    folder = Path(given).expanduser()
    if is_hub_classifier(given):
        model = _open_networks(str(given), device, moved)
    elif _HUB_NAME.fullmatch(name := folder.as_posix()) and not os.path.lexists(folder.parts[0]):
        raise InputError(f"{given} does not exist. For a Hugging Face model, write hf:{name}")
    elif is_export(folder):
        if device not in (None, "cpu"):
            raise InputError(f"{given} is an export, which runs on the CPU alone.")
        warn_if_unfinished(folder)
        model = open_export(folder, moved)
    else:
        model = _open_networks(folder, device, moved)
    model.origin = origin_of(given)
    return model


def origin_of(place: Place) -> Origin:
    folder = Path(str(place).removeprefix(HUB_PREFIX)).expanduser()
    prefix = HUB_PREFIX if is_hub_classifier(place) else ""
    path = f"{prefix}{folder.absolute()}" if folder.exists() else str(place)
    origin = Origin(str(place), path, from_unfinished_run(place))
    # Read now, since the run may be replaced. A damaged record stops only those who need it.
    with suppress(InputError, OSError):
        _ = origin.seen
    return origin


def _open_networks(place: str | Path, device: str | None, stanza: Path | None) -> Model[Any]:
    try:
        from rlnli.saved.ensembles import load_calibrated
        from rlnli.tasks.pairs.hub_classifier import open_hub_classifier
    except ModuleNotFoundError as error:
        raise InputError(
            f"{place} is not an export, and any other model needs {error.name}."
        ) from error
    if isinstance(place, str):
        model = on_device([open_hub_classifier(place)], None, device, stanza)
        assert isinstance(model, Predictor)
        # Its labels are all that tells what it was trained on.
        model.reads_either = model.task == "nli" and "entailment" not in map(
            usual_name, model.labels
        )
        return model
    return on_device(*load_calibrated(place), device, stanza)


def on_device(
    members: Sequence["Member"],
    calibration: Calibration | None = None,
    device: str | None = None,
    stanza: Path | None = None,
) -> Model[Any]:
    import torch

    members = [m._replace(blueprint=replace(m.blueprint, device=device)) for m in members]
    device = device or ("cuda" if torch.cuda.is_available() else "cpu")
    for member in members:
        member.network.to(device)
        for encoder in member.blueprint.contextual_encoders:
            encoder.device = device
    return task_named(members[0].blueprint.task).predicting.open(members, calibration, stanza)
