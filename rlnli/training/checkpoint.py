"""All that a run needs to go on as if it had never stopped."""

import hashlib
import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from rlnli.errors import InputError
from rlnli.support.outputs import replacing
from rlnli.training.updater import Updater

FORMAT_VERSION = 2
_DIGEST_LENGTH = 64


@dataclass
class Progress:
    step: int = 0
    pairs: int = 0
    seconds: float = 0.0  # Spent on updates alone.
    epochs: list[dict[str, float]] = field(default_factory=list)  # Dev metrics, with the step.
    best_weights: dict[str, Tensor] = field(default_factory=dict)


def trained_weights(network: nn.Module) -> dict[str, Tensor]:
    """Copy the weights that training changes. The fixed ones come from the run's inputs."""
    named = network.named_parameters(remove_duplicate=False)  # A backbone may tie its tables.
    changing: dict[str, Tensor] = {name: one for name, one in named if one.requires_grad}
    for name, module in network.named_modules():
        if isinstance(module, nn.BatchNorm1d):
            changing |= dict(module.named_buffers(name))
    changing |= dict(network.named_buffers(recurse=False))  # Such as an encoder's share.
    return {name: tensor.detach().to("cpu", copy=True) for name, tensor in changing.items()}


def save_checkpoint(path: Path, updater: Updater, progress: Progress) -> None:
    state = {
        "format_version": FORMAT_VERSION,
        "progress": vars(progress),
        "weights": trained_weights(updater.network),
        "updater": updater.state_dict(),
        "random": torch.get_rng_state(),
        "cuda_random": torch.cuda.get_rng_state() if updater.device.type == "cuda" else None,
    }
    torch.save(state, content := io.BytesIO())  # torch would hide a full disk in a RuntimeError.
    # A zip ends in the length of its comment, and the comment here is a digest of all before it.
    content.seek(-2, io.SEEK_END)
    content.write(_DIGEST_LENGTH.to_bytes(2, "little"))
    content.write(hashlib.sha256(content.getbuffer()).hexdigest().encode())
    with replacing(path) as partial:
        partial.write_bytes(content.getbuffer())


def _is_whole(path: Path) -> bool:
    """torch does not look at the checksums that it wrote, and those leave out the zip's index."""
    with zipfile.ZipFile(path) as archive:
        if not archive.comment:  # Version 1 has none.
            return archive.testzip() is None
        body = memoryview(path.read_bytes())[:-_DIGEST_LENGTH]
        return hashlib.sha256(body).hexdigest().encode() == archive.comment


@contextmanager
def _opened(path: Path) -> Iterator[dict[str, Any]]:
    try:
        if not _is_whole(path):
            raise InputError(f"{path} is damaged: its checksums do not match.")
        state = torch.load(path, map_location="cpu", weights_only=True)
        if (found := state["format_version"]) > FORMAT_VERSION:
            raise InputError(f"{path} has the later format version {found}. Upgrade rlnli.")
        yield state
    except (InputError, PermissionError, MemoryError, torch.OutOfMemoryError):
        raise
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise InputError(f"{path} is damaged, or is not a checkpoint of this run.") from error


def read_progress(path: Path) -> Progress:
    with _opened(path) as state:
        return Progress(**state["progress"])


def restore_checkpoint(path: Path, updater: Updater) -> Progress:
    with _opened(path) as state:
        updater.network.load_state_dict(updater.network.state_dict() | state["weights"])
        updater.load_state_dict(state["updater"])
        torch.set_rng_state(state["random"])
        if state["cuda_random"] is not None and updater.device.type == "cuda":
            torch.cuda.set_rng_state(state["cuda_random"])
        return Progress(**state["progress"])
