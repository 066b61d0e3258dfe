import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rlnli.tasks.claims.sentences import LONGEST_SENTENCE, as_prose, sentences_of, size

WRAPPED = "The committee met on a wet Tuesday in the old hall that stands in\nNorth Street."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("  Dr. Ames left.  She is 3.5 km away. ", ["Dr. Ames left.", "She is 3.5 km away."]),
        (
            'It shut in 2014.He left."No," I said.',
            ["It shut in 2014.", "He left.", '"No," I said.'],
        ),
        ("he left on april 11 . she stayed .", ["he left on april 11 .", "she stayed ."]),
        (
            "# Owls\nHome\r\n\r\n- They hunt\n2. they sleep",
            ["Owls", "Home", "They hunt", "they sleep"],
        ),
        (f"{WRAPPED} It was\nshort.", [WRAPPED, "It was\nshort."]),
        ("> 50% got well.\n> Or so. See No. 5.", ["> 50% got well.", "Or so.", "See No. 5."]),
        ("It was cut to\n10. Then it rose.", ["It was cut to\n10.", "Then it rose."]),
        ("猫が走る。犬は寝る。", ["猫が走る。", "犬は寝る。"]),
        (" \u200b\n---\n", []),
    ],
)
def test_sentences(text, expected):
    assert [text[start:end] for start, end in sentences_of(text)] == expected


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from(["Owl", "a", "猫" * 90, "x" * 700, *' \n\r."”!-#é😀'])).map("".join)
)
def test_every_letter_lies_in_one_sentence_that_a_model_can_read(text):
    found = [text[start:end] for start, end in sentences_of(text)]
    assert [c for c in "".join(found) if c.isalpha()] == [c for c in text if c.isalpha()]
    assert all(one == one.strip() and size(one) <= 2 * LONGEST_SENTENCE for one in found)


def test_tokenised_and_unpunctuated_text_becomes_prose():
    assert as_prose(["Owls", "ann 's owl ( 3 ) did n't\nhunt , sadly ."]) == (
        "Owls. ann's owl (3) didn't hunt, sadly."
    )
    assert as_prose(["`` £ 3 '' -- a ‘ big one ’"]) == "\"£3\" - a 'big one'."
