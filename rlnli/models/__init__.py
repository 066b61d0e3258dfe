"""The registry of models, a file per paper."""

from rlnli.errors import InputError, suggest
from rlnli.models.base import PairModel
from rlnli.models.dman import Dman
from rlnli.models.esim import Esim
from rlnli.models.marker import MarkerModel

MODELS: dict[str, type[PairModel]] = {
    "dman": Dman,
    "esim": Esim,
    "marker": MarkerModel,
}


def model_class(name: str) -> type[PairModel]:
    if name not in MODELS:
        raise InputError(f"Unknown model '{name}'. {suggest(name, MODELS)}")
    return MODELS[name]
