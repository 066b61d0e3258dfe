"""``opinions.safetensors``: what a model or an export knows of each annotator."""

from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from rlnli.crowd.opinions import Opinions, Traits
from rlnli.errors import InputError
from rlnli.saved.model_folder import OPINIONS
from rlnli.saved.records import check_version
from rlnli.support.outputs import write_bytes

FORMAT_VERSION = 1
_SALT_BYTES = 32


def store_opinions(folder: Path, opinions: Opinions | None) -> None:
    """Write them into a folder that is still to be sealed."""
    if opinions is None:
        (folder / OPINIONS).unlink(missing_ok=True)
        return
    arrays = {
        "format_version": np.array([FORMAT_VERSION]),
        "salt": np.frombuffer(opinions.salt, np.uint8),
        "keys": opinions.keys,
        "centre": opinions.traits.centre,
        "directions": opinions.traits.directions,
        "weights": opinions.weights,
        "sharpness": np.array([opinions.sharpness]),
    }
    write_bytes(folder / OPINIONS, save({key: one.copy("C") for key, one in arrays.items()}))


def read_opinions(folder: Path, n_labels: int) -> Opinions | None:
    if not (path := folder / OPINIONS).exists():
        return None
    try:
        arrays = load(path.read_bytes())
        check_version(arrays["format_version"].item(), FORMAT_VERSION, path)
        salt, keys, centre, directions, weights = (
            arrays[name] for name in ("salt", "keys", "centre", "directions", "weights")
        )
        (n_people,), (n_features, n_directions) = keys.shape, directions.shape
        shapes = (_SALT_BYTES,), (n_features,), (n_people, 1 + n_directions, n_labels)
        if not n_people or (salt.shape, centre.shape, weights.shape) != shapes:
            raise ValueError("its parts do not fit together")
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise ValueError("it holds a value that is not finite")
        traits, sharpness = Traits(centre, directions), arrays["sharpness"].item()
    except InputError:
        raise
    except (SafetensorError, KeyError, ValueError) as error:
        raise InputError(f"{path} is damaged: {error}.") from error
    return Opinions(salt.astype(np.uint8).tobytes(), keys, traits, weights, sharpness)
