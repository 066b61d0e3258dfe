"""Users' text may hold codes that a terminal would act on, or that reorder what is around them."""

import logging
import re
from typing import Any

PACKAGES = ("rlnli", "annotators", "pipelines")

# C0 but for tab and newline, C1, the line and paragraph separators, and Unicode's Bidi_Control.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")


def visible(text: object) -> str:
    """Spell out control characters as JSON does, so that a line of JSON keeps its meaning."""
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", str(text))


def keep_out_of_logs() -> None:
    """Cover our own loggers, whatever handles them. A logger's filter would miss its children."""
    make_record = logging.getLogRecordFactory()

    def make_visible_record(*arguments: Any, **keywords: Any) -> logging.LogRecord:
        record = make_record(*arguments, **keywords)
        is_ours = str(record.name).partition(".")[0] in PACKAGES
        if is_ours and _CONTROL.search(message := record.getMessage()):
            record.msg, record.args = visible(message), ()
        return record

    logging.setLogRecordFactory(make_visible_record)
