"""A module per command. Each imports what is heavy inside its methods, so ``--help`` is quick."""

from contextlib import suppress
from importlib import import_module
from typing import Any

import typer

from pipelines.flags.order import InOrder
from pipelines.flags.parsing import register

# In the order of use. The command train-stanza is the class TrainStanza in train_stanza.py.
GROUPS = {
    "Make a corpus": ("prepare", "mine", "annotate", "teach"),
    "Train": ("train", "pretrain", "ensemble"),
    "Judge a model": ("evaluate", "compare", "explain", "calibrate"),
    "Use it": ("predict", "export"),
    "Chain commands": ("run",),
    "Look things up": ("inspect", "models"),
    "Get taggers and parsers": ("download-stanza", "train-stanza"),
}

app = typer.Typer(
    help="Train models that compare two texts, from every vote and from discourse markers.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _find(modules: list[str], name: str) -> Any:
    for module in modules:
        with suppress(ModuleNotFoundError):
            if found := getattr(import_module(f"{__name__}.{module}"), name, None):
                return found
    return None


for _name in (name for names in GROUPS.values() for name in names):
    _module = _name.replace("-", "_")
    if _kind := _find([_module], _name.title().replace("-", "")):
        register(app, _name, _kind)
    elif _old := _find([_module, "training", "scoring", "votes", "inspection", "stanza"], _module):
        app.command(_name, cls=InOrder)(_old)
