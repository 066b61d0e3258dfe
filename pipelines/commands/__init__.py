"""A module per command. Each imports what is heavy inside its methods, so ``--help`` is quick."""

from importlib import import_module

from pipelines.flags.base import Command

# In the order of use.
GROUPS = {
    "Make a corpus": ("prepare", "audit", "mine", "augment", "annotate", "teach"),
    "Train a model": ("train", "pretrain", "ensemble"),
    "Judge it": ("evaluate", "compare", "explain"),
    "Use it": ("calibrate", "predict", "check", "export", "serve"),
    "Do it all in one go": ("run",),
    "Look things up": ("inspect", "models"),
    "Get taggers and parsers": ("download-stanza", "train-stanza"),
}


def command_class(name: str) -> type[Command]:
    """The command train-stanza is the class ``TrainStanza`` in train_stanza.py."""
    module = import_module(f"{__name__}.{name.replace('-', '_')}")
    return getattr(module, name.title().replace("-", ""))
