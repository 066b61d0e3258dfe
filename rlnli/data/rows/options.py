"""How the user asked for files to be read."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from rlnli.data.reading import Reading, TextKeywords
from rlnli.data.rows.columns import ColumnChoices
from rlnli.data.rows.labels import LabelRules
from rlnli.errors import InputError, suggest
from rlnli.support.wording import either, option

logger = logging.getLogger(__name__)


def _listed(value: Any) -> list[Any]:
    is_several = isinstance(value, Iterable) and not isinstance(value, str)
    return list(value) if is_several else [value]


class FileSettings(NamedTuple):
    encoding: str = "utf-8"
    sheet: str | None = None


@dataclass(frozen=True)
class ReadOptions:
    columns: ColumnChoices = field(default_factory=ColumnChoices)
    # None leaves labels and votes unread, as prediction does.
    rules: LabelRules | None = None
    encoding: str = "utf-8"
    ranks: bool = False  # Then a question's id is a usual name for the group.
    sheet: str | None = None
    # By the parameter that names the files, such as "train", and then in the order of those. A
    # path would not do as the key, since one workbook may be named twice.
    per_file: Mapping[str, Sequence[FileSettings]] = field(default_factory=dict)

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any], *, labelled: bool = True) -> Self:
        """Take the keywords of ``Reading``, of which None is one that is not given."""
        given = {name: value for name, value in keywords.items() if value is not None}
        for name in keywords:
            if name not in Reading.__annotations__:
                raise InputError(
                    f"Unknown keyword '{name}'. {suggest(name, Reading.__annotations__)}"
                )
        if not labelled and given.keys() - TextKeywords.__annotations__.keys():
            kind = either(shell="flags", python="keywords")
            logger.warning(
                f"No labels, votes or groups are read here, so their {kind} change nothing."
            )
            given = {name: given[name] for name in given if name in TextKeywords.__annotations__}
        renames, ignored = given.pop("label_map", ()), _listed(given.pop("ignore_label", ()))
        renames = renames if isinstance(renames, Mapping) else _listed(renames)
        rules = LabelRules(renames, ignored, given.pop("scale", None))
        votes = tuple(map(str, _listed(given.pop("votes", ()))))
        if single := "text" in given:
            if given.keys() & {"text_a", "text_b"}:
                raise InputError(
                    f"{option('text')} is for single texts, and {option('text_a')} and "
                    f"{option('text_b')} for pairs. Give one kind."
                )
            given["text_a"] = given.pop("text")
        names: dict[str, Any] = {role: str(name) for role, name in given.items()}
        columns = ColumnChoices(**names, votes=votes, single=single)
        return cls(columns, rules if labelled else None)

    def of(self, parameter: str, index: int = 0) -> Self:
        """Return these options with the encoding and the sheet of one file."""
        if not self.per_file.get(parameter):
            return self
        encoding, sheet = self.per_file[parameter][index]
        return replace(self, encoding=encoding, sheet=sheet)

    def encodings(self, parameter: str, names: Sequence[Path | str]) -> dict[Path, str]:
        """Return the encoding of each file or folder that the parameter names."""
        return {
            Path(name).expanduser(): self.of(parameter, index).encoding
            for index, name in enumerate(names)
        }

    @property
    def names_columns_or_labels(self) -> bool:
        return self.columns != ColumnChoices() or bool(self.rules and self.rules.unused)
