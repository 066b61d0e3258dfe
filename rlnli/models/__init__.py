"""The registry of models, a file per paper."""

from rlnli.errors import InputError, suggest
from rlnli.models.base import Model, Network, PairModel
from rlnli.models.bilstm import Bilstm
from rlnli.models.cafe import Cafe
from rlnli.models.csran import Csran, CsranHighway
from rlnli.models.dcn import Dcn
from rlnli.models.dman import Dman
from rlnli.models.drcn import Drcn
from rlnli.models.esim import Esim
from rlnli.models.marker import MarkerModel
from rlnli.models.mwan import Mwan
from rlnli.models.san import San
from rlnli.models.srl import RoleModel
from rlnli.models.transformer import Transformer
from rlnli.models.tree_esim import TreeEsim

MODELS: dict[str, type[PairModel]] = {
    "cafe": Cafe,
    "csran": Csran,
    "csran-highway": CsranHighway,
    "dman": Dman,
    "drcn": Drcn,
    "esim": Esim,
    "marker": MarkerModel,
    "mwan": Mwan,
    "san": San,
    "tree-esim": TreeEsim,
}
TRANSFORMER = "transformer"
NETWORKS: dict[str, type[Network]] = {
    **MODELS,
    TRANSFORMER: Transformer,
    "bilstm": Bilstm,
    "dcn": Dcn,
    "srl": RoleModel,
}
# Trained apart by one command, and then averaged. Members have the same keys.
ENSEMBLES = {"him": ("esim", "tree-esim")}


def source_of_settings(name: str) -> str:
    """All members of an ensemble train with the presets of the last."""
    return ENSEMBLES[name][-1] if name in ENSEMBLES else name


def model_class(name: str) -> type[Network]:
    if name not in NETWORKS:
        raise InputError(f"Unknown model '{name}'. {suggest(name, [*NETWORKS, *ENSEMBLES])}")
    return NETWORKS[name]


def models_for(task: str) -> list[str]:
    return [name for name, network in NETWORKS.items() if task in network.tasks]


def has_backbone(name: str) -> bool:
    """Say whether a model is a pretrained one with its own word pieces, and not our embedder."""
    return not issubclass(model_class(source_of_settings(name)), Model)
