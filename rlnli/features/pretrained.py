"""Opening a Hugging Face model and its tokeniser, without running any code of theirs."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor

from rlnli.errors import InputError, brief, import_extra
from rlnli.support.files import read_object
from rlnli.support.sizes import built_on_meta

_USUAL_LIMIT = 512
_MOST_LISTED = 10_000
_MOST_DRAWN = 30_000_000  # Weights of a new head or pooler.


def _library() -> Any:
    return import_extra("transformers", extra="transformers")


@contextmanager
def without_progress_bars() -> Iterator[None]:
    """Hide the bars of reading and writing weights, but not those of a download."""

    def hidden(factory: Any, arguments: Any, options: dict[str, Any]) -> Any:
        return factory(*arguments, **options | {"disable": True})

    logging = _library().utils.logging
    before = logging.set_tqdm_hook(hidden)
    try:
        yield
    finally:
        logging.set_tqdm_hook(before)


def require_finite(weights: Mapping[str, Tensor], source: object) -> None:
    for name, tensor in weights.items():
        if not tensor.isfinite().all():
            raise InputError(f"{source} is damaged: {name} holds a value that is not finite.")


def _require_likely_size(folder: Path, kind: Any) -> None:
    """The library would draw whatever weights a config asks for and the file lacks."""
    if not (file := folder / "model.safetensors").is_file():
        return
    with safe_open(file, "pt") as opened:
        names = opened.keys()
        stored = sum(math.prod(opened.get_slice(name).get_shape()) for name in names)
    described = read_object(folder / "config.json")
    for key, value in described.items():  # The library makes lists of these lengths.
        if (
            key.endswith(("layers", "layer", "num_labels"))
            and isinstance(value, int)
            and value > _MOST_LISTED
        ):
            raise ValueError(f"config.json is damaged: {key} is {value:,}")
    config = _library().AutoConfig.from_pretrained(folder, trust_remote_code=False)
    model = built_on_meta(lambda: kind.from_config(config, trust_remote_code=False), len(names))
    if (wanted := sum(weight.numel() for weight in model.parameters())) > stored + _MOST_DRAWN:
        raise ValueError(f"config.json is damaged: it needs {wanted:,} weights, of {stored:,}")


def load_pretrained(source: str, kind: str, **tokenizer_options: bool) -> tuple[Any, Any]:
    """Return the tokeniser, and the model as the auto class named ``kind`` builds it."""
    library = _library()
    is_folder = Path(source).is_dir()
    try:
        # Weights that the checkpoint lacks, such as a pooler, are drawn at random.
        with torch.random.fork_rng(devices=[]), without_progress_bars():
            if is_folder:
                _require_likely_size(Path(source), getattr(library, kind))
            torch.default_generator.manual_seed(0)
            model = getattr(library, kind).from_pretrained(
                source,
                trust_remote_code=False,
                use_safetensors=True,
                dtype=torch.float32,
                disable_mmap=is_folder or None,  # A run or a calibration may replace the file.
            )
        tokenizer = library.AutoTokenizer.from_pretrained(
            source, trust_remote_code=False, **tokenizer_options
        )
    except Exception as error:  # The hub, safetensors and each tokeniser raise their own kinds.
        raise InputError(
            f"Cannot load the Hugging Face encoder {source}: {brief(error)}"
        ) from error
    if not tokenizer.is_fast:
        raise InputError(f"The tokeniser of {source} cannot align its pieces to words.")
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InputError(f"{source} has no tokeniser files.")
    require_finite(dict(model.named_parameters()), source)
    return tokenizer, model.eval()


def save_pretrained(part: Any, folder: Path, **options: Any) -> None:
    try:
        with without_progress_bars():
            part.save_pretrained(folder, **options)
    except Exception as error:  # safetensors and the tokeniser have their own for a full disk.
        if "os error" not in str(error):
            raise
        raise OSError(brief(error)) from error
    for file in folder.glob("*.safetensors"):  # Else only their owner could read them.
        file.chmod(folder.stat().st_mode & 0o666)


def unused_positions(model: Any) -> int:
    """A table of positions like RoBERTa's begins after its row for padding."""
    table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    return 0 if padding is None else padding + 1


def position_limit(model: Any, unused: int) -> int:
    positions = getattr(model.config, "max_position_embeddings", None) or 0
    return positions - unused if positions > unused else _USUAL_LIMIT


def shareable_name(source: str) -> str:
    """A model is made to be shared, so it names no folder of the trainer's."""
    return Path(source).name if Path(source).is_dir() else source
