"""SQuAD's nested JSON, as a row for each question."""

from collections.abc import Iterator, Mapping
from typing import Any

from rlnli.data.records import check_text
from rlnli.data.rows.row import Row, mapping_row
from rlnli.errors import InputError
from rlnli.support.files import Source


def _within(item: object, key: str, place: str) -> Iterator[tuple[int, Mapping[str, Any]]]:
    parts = item.get(key) if isinstance(item, Mapping) else None
    if not isinstance(parts, list) or not all(isinstance(part, Mapping) for part in parts):
        raise InputError(f"{place}: expected '{key}', a list of objects.")
    return enumerate(parts, start=1)


def squad_rows(path: Source, articles: list[Any]) -> Iterator[Row]:
    for number, article in enumerate(articles, start=1):
        if isinstance(article, Mapping) and "question" in article:  # Flat rows, only wrapped.
            yield mapping_row(f"{path}, item {number}", article)
            continue
        for count, paragraph in _within(article, "paragraphs", f"{path}, article {number}"):
            place = f"{path}, article {number}, paragraph {count}"
            context = check_text(paragraph.get("context"), f"{place}, context")
            shared = {"title": article.get("title"), "context": context}
            for asked, question in _within(paragraph, "qas", place):
                yield mapping_row(
                    f"{place}, question {asked}", {"answers": [], **shared, **question}
                )
