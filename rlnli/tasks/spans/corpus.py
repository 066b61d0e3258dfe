"""What a corpus of questions on passages holds, as figures and as the card that shows them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow.compute as pc
from datasets import DatasetDict

from rlnli.data.passages import NOWHERE
from rlnli.support.markdown import table

_TITLES = {
    "rows": "Passages",
    "groups": "Articles, or other groups",
    "questions": "Questions",
    "answers": "Answers",
    "questions_unplaced": "Questions with no answer that has a place, which do not train",
    "passages_in_train": "Passages that train holds too",
    "median_tokens": "Tokens in the median passage",
    "most_tokens": "Tokens in the longest",
}


def span_statistics(corpus: DatasetDict) -> dict[str, Any]:
    tables = {split: dataset.data.table for split, dataset in corpus.items()}
    trained_on = set(tables["train"]["text"].to_pylist()) if "train" in tables else set()
    splits = {}
    for split, rows in tables.items():
        answers = [own["answers"] for own in pc.list_flatten(rows["questions"]).to_pylist()]
        lengths = pc.list_value_length(rows["tokens"]).to_numpy()
        shared = trained_on.intersection(rows["text"].to_pylist())
        splits[split] = {
            "rows": len(rows),
            "groups": pc.count_distinct(rows["group"]).as_py(),
            "questions": len(answers),
            "answers": sum(map(len, answers)),
            "questions_unplaced": sum(all(a["start"] == NOWHERE for a in own) for own in answers),
            "passages_in_train": None if split == "train" else len(shared),
            "median_tokens": int(np.median(lengths)),
            "most_tokens": int(lengths.max()),
        }
    return {"task": "span", "splits": splits}


def span_sections(record: Mapping[str, Any]) -> dict[str, str]:
    splits = record["splits"]
    rows = [
        [title, *("-" if own[key] is None else f"{own[key]:,}" for own in splits.values())]
        for key, title in _TITLES.items()
    ]
    return {"Rows": table(["", *splits], rows)}
