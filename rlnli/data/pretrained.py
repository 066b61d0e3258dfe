"""Opening a Hugging Face model and its tokeniser, without running any code of theirs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from rlnli.errors import InputError, brief, import_extra

_USUAL_LIMIT = 512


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


def load_pretrained(source: str, kind: str, **tokenizer_options: bool) -> tuple[Any, Any]:
    """Return the tokeniser, and the model as the auto class named ``kind`` builds it."""
    library = _library()
    try:
        # Weights that the checkpoint lacks, such as a pooler, are drawn at random.
        with torch.random.fork_rng(devices=[]), without_progress_bars():
            torch.default_generator.manual_seed(0)
            model = getattr(library, kind).from_pretrained(
                source, trust_remote_code=False, use_safetensors=True, dtype=torch.float32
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
    return tokenizer, model.eval()


def save_pretrained(part: Any, folder: Path, **options: Any) -> None:
    try:
        with without_progress_bars():
            part.save_pretrained(folder, **options)
    except Exception as error:  # safetensors and the tokeniser have their own for a full disk.
        if "os error" not in str(error):
            raise
        raise OSError(brief(error)) from error


def position_limit(model: Any) -> int:
    # RoBERTa's table of positions has two rows that no piece can use.
    positions = getattr(model.config, "max_position_embeddings", 0)
    return positions - 2 if positions > 2 else _USUAL_LIMIT


def shareable_name(source: str) -> str:
    """A model is made to be shared, so it names no folder of the trainer's."""
    return Path(source).name if Path(source).is_dir() else source
