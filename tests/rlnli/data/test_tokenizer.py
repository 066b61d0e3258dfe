import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rlnli.data.tokenizer import nltk_spans, straighten, tokenize


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("It rained. We left.", "It rained . We left ."),
        ("Mum’s cat won’t eat", "Mum 's cat wo n't eat"),
        ("it 's here , do n't go .", "it 's here , do n't go ."),
        ("“Stop,” said Mr. Fox.", '" Stop , " said Mr. Fox .'),
        ("Try f(x) :)", "Try f ( x ) : )"),
        ("I cannot go", "I can not go"),
        ("  ", ""),
    ],
)
def test_known_texts(text, tokens):
    assert list(tokenize(text)[0]) == tokens.split()


@given(st.text(alphabet="abnt '\"`.,-(“’\n\u00a0é$"))
@settings(max_examples=400)
def test_tokens_are_ordered_slices_that_lose_no_character(text):
    tokens, spans = tokenize(text)
    assert [straighten(text)[start:end] for start, end in spans] == list(tokens)
    assert "".join(tokens) == "".join(straighten(text).split())


WORDS = ["A", "dog", "x-ray", "Mr", "cannot", "Gonna", "wanna", "a", "tis", "a--b", "b-"]


@given(
    st.lists(st.tuples(st.sampled_from(WORDS), st.sampled_from([" ", ", ", " , "])), max_size=5),
    st.sampled_from(WORDS),
    st.sampled_from(["", ".", " .", " ", ","]),
)
@settings(max_examples=500)
def test_the_shortcut_for_plain_text_equals_nltk(parts, last, end):
    text = "".join(word + gap for word, gap in parts) + last + end
    assert tokenize(text)[1] == nltk_spans(text)
