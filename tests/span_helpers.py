"""Toy questions on passages."""

import json
import random

from datasets import Dataset

from tests.helpers import TINY

PLACES = {"wood": "the dark wood", "barn": "a barn", "field": "Long Field", "pond": "the pond"}
FITTING_DCN = TINY | {"model.hidden": 24, "model.dropout": 0, "optimizer.lr": 0.02, "epochs": 14}


def toy_questions(n=24, seed=0):
    """Two questions on each passage, in the hub's layout."""
    chance = random.Random(seed)
    rows = []
    for number in range(n):
        animal, place = chance.choice(["owl", "fox", "cat"]), chance.choice(list(PLACES.values()))
        filler = "It is late. " * chance.randrange(3)
        context = f"  {filler}The {animal} hunts in {place}. Day {seed}x{number} ends."
        for name, question, answer in (("a", "Who hunts?", animal), ("b", "Where is it?", place)):
            answers = {"text": [answer], "answer_start": [context.index(answer)]}
            row = {"id": f"{number}{name}", "title": f"T{number // 3}", "context": context}
            rows.append(row | {"question": question, "answers": answers})
    return Dataset.from_list(rows)


def write_squad(path, rows, **dump_options):
    articles = {}
    for row in rows:
        pairs = zip(row["answers"]["text"], row["answers"]["answer_start"], strict=True)
        answers = [{"answer_start": start, "text": text} for text, start in pairs]
        asked = {"answers": answers, "question": row["question"], "id": row["id"]}
        articles.setdefault(row["title"], {}).setdefault(row["context"], []).append(
            asked | row.get("more", {})
        )
    data = [
        {"title": title, "paragraphs": [{"context": text, "qas": own[text]} for text in own]}
        for title, own in articles.items()
    ]
    path.write_text(json.dumps({"data": data, "version": "1.1"}, **dump_options))
    return path
