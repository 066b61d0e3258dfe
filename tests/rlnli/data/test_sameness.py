import random
import unicodedata

import pytest

from rlnli.data.sameness import comparable
from rlnli.data.scripts import is_unspaced
from rlnli.data.tokenizer import tokenize


@pytest.mark.parametrize(
    "texts",
    [
        ["It is -5.", "It is 5.", "It is +5.", "It is .5.", "It is 5%.", "It is $5.", "It is €5."],
        ["1.5 mg", "15 mg", "1,5 mg", "1/5 mg", "1-5 mg", "1:5 mg", "1 5 mg"],
        ["C++", "C#", "C", "C-"],
        ["x < y", "x > y", "x = y", "x != y", "x = -y", "x ≠ y"],
        ["लड़का", "लड़की", "लड़के"],
        ["كَتَبَ", "كُتِبَ", "كتب"],
        ["ป่า", "ป้า", "ปา"],
        ["sí", "si"],
        ["Good 👍", "Good 👎", "Good"],
        ["?", "!"],
    ],
)
def test_these_texts_differ(texts):
    assert len(set(map(comparable, texts))) == len(texts)


@pytest.mark.parametrize(
    "texts",
    [
        ["Café Việt 한국", unicodedata.normalize("NFD", "CAFÉ Việt 한국")],
        ["He can't (yet) say “no”.", "he ca n't -LRB- yet -RRB- say `` no '' ."],
        ["A well-known dog", "a well - known dog", "A well known dog.", "A well\u00adknown dog"],
        ["It is −5, or 3–4", "It is -5 , or 3 - 4"],
        ["At 3:30, $1.5", "At 3 : 30 , $ 1 . 5"],
    ],
)
def test_these_texts_are_the_same(texts):
    assert len(set(map(comparable, texts))) == 1


def test_a_tokenised_copy_is_the_same_text():
    words = """dog Can't -5 1.5 3,000 C# C++ $4 (so) "yes" 50% it's U.S. 1990 well-known a--b ...
    .5 3:30 and/or — café लड़की 2. 7, end. why? e.g., [1] x=2 5'10" A- &""".split()  # noqa: SIM905
    chance = random.Random(0)
    for _ in range(500):
        text = " ".join(chance.choices(words, k=6))
        assert comparable(" ".join(tokenize(text)[0])) == comparable(text), text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("小猫饿了", True),
        ("他用 iPhone 给朋友们打电话。", True),
        ("猫がソファーで寝ている。", True),
        ("เด็กผู้ชายกำลังตกปลา ที่ริมแม่น้ำ", True),
        ("ក្មេងប្រុសកំពុងស្ទូចត្រី", True),
        ("一个 男孩 在 河边 钓鱼", False),
        ("เด็ก ผู้ชาย กำลัง ตก ปลา", False),
        ("소년이 강가에서 낚시를 하고 있다.", False),
        ("The sign at the gate says 中华人民共和国 in red.", False),
        ("लड़की खेल रही है।", False),
    ],
)
def test_text_without_spaces_is_told_from_other_text(text, expected):
    assert is_unspaced(tokenize(text)[0]) == expected
