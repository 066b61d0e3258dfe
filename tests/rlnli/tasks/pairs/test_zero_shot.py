import pandas as pd
import pytest

import rlnli
from tests.oracle_model import word_model

TEXTS = ["It is about wild owls.", " ", "It is about rain."]
CATEGORIES = ["Rain", "wild_owls"]


def test_a_text_gets_the_category_that_it_entails(monkeypatch):
    monkeypatch.setattr("rlnli.tasks.pairs.zero_shot._PAIRS_AT_ONCE", 2)
    model = word_model()
    answers = rlnli.predict(model, TEXTS, zero_shot=CATEGORIES, template="It is about {}.")
    assert [answer.label for answer in answers] == ["wild_owls", None, "Rain"]
    assert sum(answers[0].probabilities.values()) == pytest.approx(1)
    assert (TEXTS[0], "It is about wild owls.") in model.scorers[0].read


def test_it_is_scored_like_any_model_of_single_texts():
    frame = pd.DataFrame({"text": TEXTS[::2], "label": ["rain", "rain"]})
    model = rlnli.zero_shot(word_model(), CATEGORIES)
    assert rlnli.evaluate(model, frame)["accuracy"] == 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"zero_shot": "a,b"}, "as a list"),
        ({"zero_shot": ["a"]}, "from 2 to"),
        ({"zero_shot": []}, "from 2 to"),
        ({"zero_shot": ["a", "A "]}, "named twice"),
        ({"zero_shot": ["a", "b"], "template": "No place"}, "needs {}"),
        ({"template": "{}"}, "zero_shot="),
    ],
)
def test_mistakes_are_refused(options, message):
    with pytest.raises(rlnli.InputError, match=message):
        rlnli.predict(word_model(), TEXTS, **options)
