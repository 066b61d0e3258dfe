"""Toy questions with candidates."""

import random

WRONG = ["It is a big bird.", "It is grey.", "Owls"]


def toy_candidates(n=12, seed=0):
    """Questions of one to four candidates, shuffled. Every third has no right answer."""
    rows = []
    for number in range(n):
        first = ("It hunts at night.", 1) if number % 3 else ("No.", 0)
        candidates = [first, *((text, 0) for text in WRONG[: number % 4])]
        for place, (text, label) in enumerate(candidates):
            row = {"id": f"{number}-{place}", "question": f"When does owl {seed}x{number} hunt?"}
            rows.append(row | {"answer": text, "label": label})
    random.Random(seed).shuffle(rows)
    return rows
