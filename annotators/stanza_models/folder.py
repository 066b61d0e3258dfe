"""Which files in a folder make up each stanza model."""

import os
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any

from rlnli.errors import InputError
from rlnli.support.files import read_json
from rlnli.support.wording import option

LANGUAGE = "en"
RESOURCES = "resources.json"
TRAINING_RECORD = "training.json"  # Only in a folder from train-stanza.
NAMES = {
    "pos": "tagger",
    "lemma": "lemmatiser",
    "depparse": "dependency parser",
    "constituency": "constituency parser",
    "ner": "entity tagger",
}
# stanza's packages that need no transformer, best first.
_PACKAGES = ("default", "default_fast")
# The files that a model shares with others, and the settings in which it remembers them.
_SHARED = {
    "pretrain": "wordvec_pretrain_file",
    "forward_charlm": "charlm_forward_file",
    "backward_charlm": "charlm_backward_file",
}

ModelFiles = dict[str, Path]  # "model", and those of _SHARED that it needs.


def _lacking(what: str) -> InputError:
    return InputError(
        f"{what} Get stanza's own with `rlnli download-stanza`, train one with `rlnli "
        f"train-stanza`, or name another folder with {option('stanza', 'FOLDER')} or RLNLI_STANZA."
    )


def named_folder(folder: Path | None) -> Path | None:
    """Return the folder that the user chose, by a flag or by the environment."""
    name = folder or os.environ.get("RLNLI_STANZA") or os.environ.get("STANZA_RESOURCES_DIR")
    return Path(name).expanduser().absolute() if name else None


def stanzas_own_folder() -> Path:
    from stanza.resources.common import DEFAULT_MODEL_DIR

    return Path(DEFAULT_MODEL_DIR).absolute()


def _read_settings(path: Path) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Return a model's settings, and those of the classifiers inside a lemmatiser."""
    import torch

    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
        inner = [dict(classifier["args"]) for classifier in saved.get("contextual", [])]
        return dict(saved.get("params", saved)["config"]), inner
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise InputError(
            f"{path} is damaged, or is not a stanza model of tensors and plain data "
            f"({type(error).__name__}). Download or train it again."
        ) from error


class ModelFolder:
    """stanza's resources folder, one from ``train-stanza``, or the trainers' ``saved_models``."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._bases = [path / LANGUAGE, path, path / "saved_models"]
        self._found: dict[str, ModelFiles] = {}

    def has(self, processor: str) -> bool:
        return processor in self._found or bool(self._candidates(processor))

    def files(self, processor: str) -> ModelFiles:
        if processor not in self._found:
            self._found[processor] = self._listed(processor) or self._custom(processor)
        return self._found[processor]

    @cached_property
    def _resources(self) -> Any:
        path = self.path / RESOURCES
        return read_json(path) if path.exists() else {}

    def _listed(self, processor: str) -> ModelFiles | None:
        """Return the model that resources.json gives as the default, if it is on disk."""
        base = self.path / LANGUAGE
        try:
            english = self._resources.get(LANGUAGE, {})
            for package in _PACKAGES:
                name = english.get("packages", {}).get(package, {}).get(processor)
                if name is not None and (base / processor / f"{name}.pt").is_file():
                    break
            else:
                return None
            files = {"model": base / processor / f"{name}.pt"} | {
                shared["model"]: base / shared["model"] / f"{shared['package']}.pt"
                for shared in english[processor][name].get("dependencies", [])
            }
        except (AttributeError, KeyError, TypeError) as error:
            raise InputError(
                f"{self.path / RESOURCES} is not laid out as stanza's resources file is."
            ) from error
        for path in files.values():
            if not path.is_file():
                raise _lacking(f"{files['model']} needs {path}, which is missing.")
        return files

    def _candidates(self, processor: str) -> list[Path]:
        return [
            path
            for base in self._bases
            for path in sorted((base / processor).glob("[!.]*.pt"))
            if not path.name.endswith(("_checkpoint.pt", "pretrain.pt"))
        ]

    def _custom(self, processor: str) -> ModelFiles:
        paths = self._candidates(processor)
        # The trainers keep all languages in one folder, as en_ewt_tagger.pt and fr_gsd_tagger.pt.
        if any(path.name.startswith(f"{LANGUAGE}_") for path in paths):
            paths = [p for p in paths if p.name[2:3] != "_" or p.name.startswith(LANGUAGE)]
        if not paths:
            raise _lacking(f"There is no stanza {NAMES[processor]} in {self.path}.")
        if len(paths) > 1:
            listing = ", ".join(str(path.relative_to(self.path)) for path in paths)
            raise InputError(
                f"{self.path} holds more than one {NAMES[processor]}: {listing}. "
                "Name a folder that holds one of them."
            )
        (model,) = paths
        settings, inner = _read_settings(model)
        files = {"model": model}
        for part in (*inner, settings):
            if transformer := part.get("bert_model"):
                raise InputError(
                    f"{model} needs the transformer {transformer}, which lies outside the folder. "
                    "Use a model that was trained without one."
                )
            for kind in _kinds_needed(processor, part, is_inner=part is not settings):
                files[kind] = self._shared_file(model, kind, part)
        return files

    def _shared_file(self, model: Path, kind: str, settings: dict[str, Any]) -> Path:
        """Look in the folder first, because the path that a model remembers may be stale."""
        remembered = settings.get(_SHARED[kind])
        shorthand = settings.get("shorthand")
        names = [f"{shorthand}.{kind}.pt", f"{shorthand}_{kind}.pt"]
        if remembered:
            names = [PureWindowsPath(remembered).name]  # It parts at either kind of slash.
        folders = [base / kind for base in self._bases] + [model.parent]
        folders += [base / "charlm" for base in self._bases] + self._bases
        places = [folder / name for folder in folders for name in names]
        for path in [*places, *([Path(remembered)] if remembered else [])]:
            if path.is_file():
                return path.absolute()
        raise InputError(
            f"{model} was trained with {remembered or names[0]}, which is missing. "
            f"Copy it into {model.parent.parent / kind}."
        )


def _kinds_needed(processor: str, settings: dict[str, Any], *, is_inner: bool) -> list[str]:
    if processor == "constituency" or is_inner:  # These have no switches, only paths.
        return [kind for kind, setting in _SHARED.items() if settings.get(setting)]
    kinds = ["pretrain"] if settings.get("pretrain") else []
    if settings.get("charlm") and settings.get("char", True):
        kinds += ["forward_charlm", "backward_charlm"]
    return kinds
