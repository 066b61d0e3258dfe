from rlnli.saved.model_folder import HUB_PREFIX, is_hub_classifier  # noqa: F401
from rlnli.tasks.pairs.hub_classifier import open_hub_classifier, save_hub_classifier  # noqa: F401
