"""``rlnli.load``, which imports torch only for a model that needs it."""

import os
from pathlib import Path
from typing import Any

from rlnli.errors import InputError
from rlnli.export.runtime import open_export
from rlnli.saved.exports import is_export
from rlnli.saved.unfinished import warn_if_unfinished
from rlnli.tasks.pairs.predictor import Predictor


def load(
    path: str | os.PathLike[str],
    *,
    device: str | None = None,
    stanza: str | os.PathLike[str] | None = None,
) -> Predictor | Any:
    """Open a run, the model folder from one, or an export.

    The model ``srl`` opens as a ``Labeller``, and ``dcn`` as an ``Answerer``.

    Args:
        path: the folder, or ``"hf:NAME"`` for a Hugging Face classifier as it comes.
        device: a torch device such as ``"cpu"``. By default, CUDA if it is there.
        stanza: where the stanza models are that annotated its corpus, if they have moved.
    """
    moved = Path(stanza).expanduser() if stanza else None
    if not str(path).startswith("hf:") and is_export(folder := Path(path).expanduser()):
        if device not in (None, "cpu"):
            raise InputError(f"{path} is an export, which runs on the CPU alone.")
        warn_if_unfinished(folder)
        return open_export(folder, moved)
    try:
        from rlnli.tasks.pairs.scorer import open_networks
    except ModuleNotFoundError as error:
        raise InputError(
            f"{path} is not an export, and any other model needs {error.name}."
        ) from error
    return open_networks(path, device, moved)
