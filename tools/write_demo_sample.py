"""Write the synthetic sample that ``rlnli run demo`` trains on. See data_cards/demo.md."""

import csv
import itertools
import random
from pathlib import Path

SAMPLE = Path(__file__).parents[1] / "pipelines" / "recipes" / "sample"

KINDS = {
    "animal": ["dog", "cat", "horse", "goat", "fox"],
    "person": ["man", "woman", "farmer", "sailor", "teacher"],
    "child": ["girl", "boy", "toddler"],
}
# What each action entails, and what it rules out.
ACTIONS = {
    "runs": ("moves", ["sleeps", "sits", "rests"]),
    "walks": ("moves", ["sleeps", "sits"]),
    "jumps": ("moves", ["sleeps", "rests"]),
    "swims": ("moves", ["sleeps", "sits"]),
    "sleeps": ("rests", ["runs", "jumps", "moves"]),
    "sits": ("rests", ["runs", "walks", "swims"]),
}
PLACES = ["", " in the park", " near the river", " by the old mill", " behind the barn"]
LOOKS = ["", "small ", "tired ", "muddy ", "quiet "]
EXTRAS = [" after lunch", " with a friend", " for the first time", " far from home"]
# The clause that each marker tends to introduce.
CONTINUATIONS = {
    "but": ["the others did not follow", "nobody had seen it happen"],
    "so": ["we decided to go home", "they had to wait outside"],
    "if": ["the weather was mild enough", "there was nothing else to do"],
    "when": ["the church bell rang at noon", "the first light was showing"],
    "before": ["we had time to look", "they could shut the gate"],
    "still": ["we did not lose hope", "the day was a happy one"],
    "because": ["it was afraid of the storm", "the house was far too warm"],
    "although": ["the ground was very wet", "it had been told not to"],
}
PAST = ["ran", "walked", "jumped", "slept", "sat", "rested", "moved"]


def sentence(subject: str, action: str, rest: str = "") -> str:
    return f"{'An' if subject[0] in 'aeiou' else 'A'} {subject} {action}{rest}."


def pairs(chance: random.Random) -> list[list[list[str]]]:
    """Return three rows for each premise. Votes are drawn, with more dissent on unclear rows."""
    groups = []
    scenes = itertools.product(KINDS.items(), ACTIONS.items(), PLACES, LOOKS)
    for (kind, members), (action, (general, opposites)), place, look in scenes:
        member = chance.choice(members)
        premise = sentence(look + member, action, place)
        rows = []
        for label, rival, verb, rest in [
            ("entailment", "neutral", chance.choice([action, general]), chance.choice(["", place])),
            ("neutral", "entailment", chance.choice([action, general]), chance.choice(EXTRAS)),
            ("contradiction", "neutral", chance.choice(opposites), chance.choice(["", place])),
        ]:
            dissent = 0.25 if verb == "rests" or label == "neutral" else 0.05
            votes = [rival if chance.random() < dissent else label for _ in range(5)]
            rows.append([premise, sentence(chance.choice([member, kind]), verb, rest), *votes])
        groups.append(rows)
    chance.shuffle(groups)
    return groups


def story(chance: random.Random) -> str:
    lines = []
    for marker in [*CONTINUATIONS] * 8:
        subject = chance.choice([member for members in KINDS.values() for member in members])
        first = f"The {subject} {chance.choice(PAST)}{chance.choice(PLACES[1:])}"
        likely = marker if chance.random() < 0.8 else chance.choice([*CONTINUATIONS])
        joint = {"but": ", but", "so": ", so", "still": ". Still,"}.get(marker, f" {marker}")
        lines.append(f"{first}{joint} {chance.choice(CONTINUATIONS[likely])}.\n")
    chance.shuffle(lines)
    return "".join(lines)


def main() -> None:
    chance = random.Random(0)
    (SAMPLE / "prose").mkdir(parents=True, exist_ok=True)
    with (SAMPLE / "pairs.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["premise", "hypothesis", *(f"vote{n}" for n in range(1, 6))])
        writer.writerows(itertools.chain.from_iterable(pairs(chance)))
    for number in range(1, 11):
        (SAMPLE / "prose" / f"story{number:02}.txt").write_text(story(chance), encoding="utf-8")


if __name__ == "__main__":
    main()
