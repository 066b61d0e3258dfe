"""The HTML of an explanation: one file with no script, which asks the network for nothing."""

import html
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from rlnli.errors import visible
from rlnli.support.outputs import write_text
from rlnli.tasks.sections import Section

_START = '<!DOCTYPE html>\n<html lang="en" data-generator="rlnli explain">'
_TEMPLATES = Environment(
    loader=PackageLoader("rlnli.explanation"),
    autoescape=True,
    undefined=StrictUndefined,
    # As in the terminal, no code in a user's text may hide or reorder what is around it.
    finalize=lambda value: type(value)(visible(value)) if isinstance(value, str) else value,
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclass(frozen=True)
class Page:
    """Made by ``rlnli.explain``. A notebook displays it."""

    html: str = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        write_text(Path(path).expanduser(), self.html)

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles from the notebook, and the notebook's TeX from the texts.
        style = "width: 100%; height: 640px; border: 0; resize: vertical"
        page = html.escape(self.html)
        return f'<iframe sandbox title="Explanation" style="{style}" srcdoc="{page}"></iframe>'


def render(sections: Sequence[Section], *, unfinished: bool) -> Page:
    template = _TEMPLATES.get_template("page.html")
    return Page(_START + template.render(sections=sections, unfinished=unfinished))


def is_page(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(len(_START)) == _START
