"""Rendering Markdown cards from Jinja templates. Whatever a template prints stays text."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from jinja2 import Environment, FunctionLoader, StrictUndefined

from rlnli.support.markdown import escape, table

CARD = "README.md"
TEMPLATES = Path(__file__).with_name("templates")


class Markdown(str):
    """Text of ours, which a template prints as it is."""

    def __html__(self) -> str:
        return self


def _as_text(value: object) -> object:
    return value if hasattr(value, "__html__") else Markdown(escape(value))


def _table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> Markdown:
    return Markdown(table(header, rows))


def _figure(value: float | None, form: str = ",") -> Markdown:
    return Markdown("-" if value is None else format(value, form))


_ENVIRONMENT = Environment(
    loader=FunctionLoader(lambda path: Path(path).read_text("utf-8")),
    undefined=StrictUndefined,
    finalize=_as_text,
    autoescape=True,  # So that what a macro or a block makes is not escaped a second time.
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_ENVIRONMENT.globals["table"] = _table
_ENVIRONMENT.filters["figure"] = _figure


def render(template: Path, /, **values: object) -> Markdown:
    """Fill in a ``.md.jinja`` file. The result can be a value of another template.

    Templates have ``table(header, rows)``, and the filter ``figure``, which takes a format such
    as ``".1%"`` and prints None as a dash.
    """
    return Markdown(_ENVIRONMENT.get_template(str(template)).render(values))
