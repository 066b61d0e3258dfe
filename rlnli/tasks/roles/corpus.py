"""What a corpus of sentences with roles holds, as figures and as the card that shows them."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from datasets import DatasetDict

from rlnli.data.roles import PREDICATE
from rlnli.support.markdown import table


def role_statistics(corpus: DatasetDict) -> dict[str, Any]:
    splits = {}
    for split, dataset in corpus.items():
        sentences = dataset.data.table["srl"].to_pylist()
        roles = Counter(span["role"] for own in sentences for frame in own for span in frame)
        splits[split] = {
            "rows": len(sentences),
            "rows_without_predicate": sentences.count([]),
            "predicates": roles.pop(PREDICATE, 0),
            "roles": dict(roles.most_common()),
        }
    return {"task": "srl", "splits": splits}


def role_sections(record: Mapping[str, Any]) -> dict[str, str]:
    splits = record["splits"]
    titles = {
        "rows": "Sentences",
        "rows_without_predicate": "With no predicate",
        "predicates": "Predicates",
    }
    roles = dict.fromkeys(role for split in splits.values() for role in split["roles"])
    return {
        "Rows": table(
            ["", *splits],
            [
                [title, *(f"{own[key]:,}" for own in splits.values())]
                for key, title in titles.items()
            ],
        ),
        "Roles": table(
            ["Role", *splits],
            [
                [role, *(f"{own['roles'].get(role, 0):,}" for own in splits.values())]
                for role in roles
            ],
        ),
    }
