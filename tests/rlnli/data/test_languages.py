import pytest

import rlnli
from rlnli.data.languages import describe_language
from tests.helpers import TINY

ENGLISH = [
    "The dog is in a field with two of the sheep.",
    "What are you going to do on Monday?",
    "It was not at home, and that is bad for my cat.",
]
GERMAN = [
    "Der Hund ist mit den Schafen auf dem Feld.",
    "Ich weiß nicht, wie die Katze sich im Haus fühlt.",
    "Das ist ein Geschenk von Anna und eine Karte für dich.",
]
AFRIKAANS = [
    "Die hond is in die veld met twee van die skape.",
    "Ek het dit op Maandag en nie gesien nie.",
]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (ENGLISH, "mostly in English, "),
        (GERMAN, "mostly in German, "),
        (2 * GERMAN + ENGLISH, "mostly in German and partly in English, "),
        (ENGLISH + 2 * ["Koira juoksee pellolla.", "一只狗在跑。"], "partly in English, "),
        (AFRIKAANS, "not identified, in Latin letters"),
        (["一只狗在跑。", "猫在睡觉。"], "not identified, in Han letters"),
        (["Собака біжить по полю."], "not identified, in Cyrillic letters"),
        (["12 34", ""], "not identified"),
    ],
)
def test_only_an_evident_language_is_named(texts, expected):
    assert expected in describe_language(texts)


def test_a_card_names_the_language_of_its_training_texts(tmp_path):
    rows = [{"text": f"{text} {n}", "label": "ab"[n % 2]} for n, text in enumerate(GERMAN * 6)]
    rlnli.train(rows, model="bilstm", out=tmp_path, settings=TINY | {"epochs": 1})
    card = (tmp_path / "model/README.md").read_text()
    assert "mostly in German" in card and "English" not in card
