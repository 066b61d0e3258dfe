"""The keywords that say how to read a table. The command line makes its flags from these."""

from collections.abc import Mapping, Sequence
from typing import Annotated, NamedTuple, TypedDict


class About(NamedTuple):
    help: str
    metavar: str = "COLUMN"


class TextKeywords(TypedDict, total=False):
    text: Annotated[str | None, About("The text, where a row has one and not a pair.")]
    text_a: Annotated[str | None, About("The first text, or premise.")]
    text_b: Annotated[str | None, About("The second text, or hypothesis.")]
    id: Annotated[str | None, About("The row's id.")]


class Reading(TextKeywords, total=False):
    """Columns that are left out are found by their usual names."""

    label: Annotated[str | None, About("The gold label.")]
    votes: Annotated[
        Sequence[str] | None,
        About("Columns that each hold a vote, a list, a count or a share.", "COLUMN..."),
    ]
    annotator: Annotated[str | None, About("Who cast the vote, in a file with a row per vote.")]
    vote_count: Annotated[
        int | str | None, About("How many votes a row's shares stand for.", "N|COLUMN")
    ]
    group_by: Annotated[
        str | None, About("Rows that share this stay in one split, and in one question.")
    ]
    scale: Annotated[
        str | None,
        About(
            "ordinal if the labels are ratings or scores, whose order counts; or nominal.", "KIND"
        ),
    ]
    label_map: Annotated[
        Mapping[object, object] | Sequence[str] | None,
        About("Rename a label. May be repeated.", "OLD=NEW"),
    ]
    ignore_label: Annotated[
        Sequence[object] | None, About("Read this label as no answer. May be repeated.", "NAME")
    ]
