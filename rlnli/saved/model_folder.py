"""Finding, checking, copying and changing a model's folder, whatever network it holds."""

import glob
import hashlib
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from safetensors import SafetensorError, safe_open

from rlnli.errors import InputError
from rlnli.saved.checksums import CHECKSUMS, record_checksums, verify_checksums
from rlnli.saved.unfinished import is_unfinished, mark_unfinished
from rlnli.support.checksums import file_checksum
from rlnli.support.outputs import copy_file, is_fixed, replacing_folder, require_no_link_out, walk
from rlnli.support.scratch import is_real_folder, is_scratch, scratch_beside, standing_folder

DESCRIPTION, VOCABULARY, WEIGHTS = "model.json", "vocabulary.json", "weights.safetensors"
BACKBONE_WEIGHTS, BACKBONE_CONFIG, HEAD = "model.safetensors", "config.json", "head.safetensors"
CALIBRATION, EXPORT, GRAPH = "calibration.json", "export.json", "model.onnx"
GRAPH_WEIGHTS, OPINIONS = f"{GRAPH}.data", "opinions.safetensors"
MEMBERS, LABELLER, CONTEXTUAL = "members", "labeller", "contextual"
HUB_PREFIX = "hf:"
UNFOLDED = "unfolded_sha256"  # In the head's metadata: of the backbone's file before any folding.

# What decides answers. Users may add other files, and edit the card.
_DECIDING = (
    *(DESCRIPTION, VOCABULARY, WEIGHTS, BACKBONE_WEIGHTS, BACKBONE_CONFIG, HEAD),
    *(CALIBRATION, EXPORT, GRAPH, GRAPH_WEIGHTS, OPINIONS),
    *("tokenizer.json", "tokenizer_config.json", "added_tokens.json"),
    *("special_tokens_map.json", "vocab.txt", "vocab.json", "merges.txt", "*.model"),
)
_READ_ATTEMPTS = 50
T = TypeVar("T")


def is_hub_classifier(path: object) -> bool:
    return str(path).startswith(HUB_PREFIX)


def _model_in(path: Path) -> Path | None:
    for place in (path, path / "model") * 2:  # Twice, since a writer may be between two renames.
        if ((folder := standing_folder(place)) / DESCRIPTION).is_file():
            return folder
    return None


def holds_model(path: Path) -> bool:
    return _model_in(path) is not None


def find_model(path: Path) -> Path:
    """Return the model folder that ``path`` is, or that the run at ``path`` holds."""
    if folder := _model_in(path):
        return folder
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if (path / EXPORT).is_file():
        raise InputError(f"{path} is an export. Name the run that it came from.")
    patterns = (f"*/model/{DESCRIPTION}", f"{MEMBERS}/*/model/{DESCRIPTION}")
    inside = sorted(str(found.parents[1]) for pattern in patterns for found in path.glob(pattern))
    hint = f" These do: {', '.join(inside)}." if inside else ""
    raise InputError(f"{path} holds no trained model.{hint}")


def from_unfinished_run(source: object) -> bool:
    """Take a run, a model or an export, with or without ``hf:``."""
    path = Path(str(source).removeprefix(HUB_PREFIX)).expanduser()
    return is_unfinished(_model_in(path) or path)


def _generation(folder: Path) -> object:
    try:
        places = [place.stat() for place in (folder, folder / CHECKSUMS) if place.exists()]
    except FileNotFoundError:
        return None
    return [(place.st_ino, place.st_mtime_ns) for place in places] or None


def read_whole(path: Path, read: Callable[[Path], T]) -> T:
    """Read a model folder, and again if training or calibration replaced it meanwhile."""
    for _ in range(_READ_ATTEMPTS):
        folder = find_model(path)
        if (before := _generation(folder)) is None:
            continue
        try:
            result = read(folder)
        except (InputError, OSError):
            if _generation(folder) == before:
                raise
        else:
            if _generation(folder) == before:
                return result
    raise InputError(f"{path} keeps changing while it is read. Wait for its training to end.")


def _decides(relative: Path) -> bool:
    is_part = len(relative.parts) == 1 or relative.parts[0] in (MEMBERS, LABELLER, CONTEXTUAL)
    return is_part and any(map(relative.match, _DECIDING))


def seal(folder: Path) -> None:
    """Record the checksums of a model or an export, which also bind its calibration to it."""
    files = (path for path in walk(folder) if path.is_file())
    record_checksums(folder, (path for path in files if _decides(path.relative_to(folder))))


def weights_checksum(file: Path) -> str:
    """Digest a file of a model as it is without a temperature folded into it."""
    head = file.with_name(HEAD)
    if file.name != BACKBONE_WEIGHTS or not head.exists():
        return file_checksum(file)
    try:
        with safe_open(head, "numpy") as opened:
            return bytes.fromhex((opened.metadata() or {})[UNFOLDED]).hex()
    except (SafetensorError, KeyError, ValueError) as error:
        raise InputError(f"{head} is damaged: {error}.") from error


def model_checksum(path: Path) -> str:
    """Digest what decides a model's answers before calibration, wherever it lies."""

    def digest_of(folder: Path) -> str:
        digest = hashlib.sha256()
        for file in walk(folder):
            is_backbone = file.name == BACKBONE_WEIGHTS and file.with_name(DESCRIPTION).exists()
            if file.is_file() and (is_backbone or file.name in (DESCRIPTION, VOCABULARY, WEIGHTS)):
                digest.update(bytes.fromhex(weights_checksum(file)))
        return digest.hexdigest()

    return read_whole(path, digest_of)


def _links_may_reach(folder: Path) -> Path:
    """The hub's cache keeps a snapshot's files as links to blobs of the same repository."""
    for parent in folder.resolve().parents:
        if parent.name == "snapshots" and parent.parent.name.startswith("models--"):
            return parent.parent
    return folder


def copy_model(source: Path, target: Path) -> None:
    require_no_link_out(source / "model", source)

    def copy(folder: Path) -> None:
        verify_checksums(folder, required=False)
        paths, inside = list(walk(folder)), _links_may_reach(folder)
        with replacing_folder(target) as partial:
            for path in paths:
                if is_real_folder(path):
                    (partial / path.relative_to(folder)).mkdir()
                else:
                    copy_file(path, partial / path.relative_to(folder), inside=inside)
            if is_unfinished(folder):
                mark_unfinished(partial)

    read_whole(source, copy)


def _mirror(folder: Path, mirror: Path) -> None:
    """Give ``mirror`` the same files, by hard links where there are such."""
    for path in list(walk(folder)) if folder.is_dir() else ():
        relative = path.relative_to(folder)
        copy = mirror / relative
        if is_real_folder(path):
            copy.mkdir()
        elif path.is_symlink() and _decides(relative):
            copy_file(path, copy, inside=_links_may_reach(folder))
        elif path.is_symlink():
            copy.symlink_to(path.readlink())
        else:
            try:
                copy.hardlink_to(path)
            except OSError:
                copy_file(path, copy, inside=folder)


@contextmanager
def _moving_in(folder: Path) -> Iterator[Path]:
    """For a folder that cannot be renamed. Its checksums show a kill between two of the moves."""
    with scratch_beside(folder / "rlnli") as partial:
        yield partial
        new = [path.relative_to(partial) for path in walk(partial)]
        for gone in {path.relative_to(folder) for path in walk(folder)} - set(new):
            if not is_real_folder(folder / gone):
                (folder / gone).unlink()
        for path in sorted(new, key=lambda path: path != Path(CHECKSUMS)):
            if is_real_folder(partial / path):
                if (folder / path).is_symlink():
                    (folder / path).unlink()
                (folder / path).mkdir(exist_ok=True)
            else:
                (partial / path).replace(folder / path)


def _count_writers(folder: Path) -> int:
    """Each makes its scratch folder before it counts, so two never both find themselves alone."""
    beside = folder.parent.glob(f".{glob.escape(folder.name)}.????????.partial")
    return sum(map(is_scratch, [*beside, *folder.glob(".rlnli.*.partial")]))


@contextmanager
def revising(folder: Path, *, patience: float = 0) -> Iterator[Path]:
    """Yield a twin of a model folder, which is sealed and takes its place in one piece.

    Files of the twin are to be replaced, never written into. ``patience`` is how many seconds to
    wait for another writer.
    """
    with (_moving_in if is_fixed(folder) else replacing_folder)(folder) as partial:
        deadline = time.monotonic() + patience
        while _count_writers(folder) > 1:
            if time.monotonic() >= deadline:
                raise InputError(f"Another process is writing {folder}. Try again.")
            time.sleep(0.05)
        _mirror(folder, partial)
        yield partial
        seal(partial)
