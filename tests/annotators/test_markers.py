import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotators.markers.lexicon import DMAN_MARKERS, WIDE_MARKERS
from annotators.markers.pairs import normalised
from annotators.markers.paragraphs import paragraphs
from annotators.markers.rules import MarkerMiner
from annotators.markers.sentences import sentences
from rlnli.data.tokenizer import _ABBREVIATIONS


def mine(text, markers=DMAN_MARKERS):
    return [pair[:3] for pair in MarkerMiner(markers, min_tokens=1).mine(text)]


@pytest.mark.parametrize(
    ("text", "marker"),
    [
        ("We left because it was raining.", "because"),
        ("Because it was raining, we left.", "because"),
        ("We left, because it was raining!", "because"),
        ("We left, but it was raining.", "but"),
        ("We left; but it was raining.", "but"),
        ("We left. But it was raining.", "but"),
        ("We left. Still, it was raining.", "still"),
        ("We left but it was raining?", "but"),
        ("We left, so it was raining.", "so"),
        ("If it was raining, then we left.", "if"),
        ("Although it was raining, yet we left.", "although"),
        ("Although it was raining, still we left.", "although"),
        ("And when it was raining we left.", "when"),
        ("If it was raining then we left.", "if"),
        ("He slept, and if it was raining, we left.", "if"),
        ("He slept; we left, but it was raining.", "but"),
        ("He said, “We left, but it was raining.”", "but"),
        ("“We left, but it was raining!” he said.", "but"),
        ("“We left before it was raining,” she said.", "before"),
        ("'We left when it was _raining_,' she said.", "when"),
        ("He slept, and we left because it was raining.", "because"),
    ],
)
def test_every_shape_gives_the_same_clauses(text, marker):
    assert mine(text) == [("we left", "it was raining", marker)]


@pytest.mark.parametrize(
    ("marker", "rest"),
    [("rather", "than"), ("instead", "of"), ("in addition", "to"), ("in contrast", "with")],
)
def test_a_marker_that_opens_a_longer_phrase_gives_no_pair(marker, rest):
    assert mine(f"We left; {marker} the dog barked at us.", WIDE_MARKERS)
    assert not mine(f"We left; {marker} {rest} the dog, we took the cat.", WIDE_MARKERS)


def test_ever_since_is_not_cut_in_two():
    assert mine("We have been sad since we left.", WIDE_MARKERS)
    assert not mine("We have been sad ever since we left.", WIDE_MARKERS)


@pytest.mark.parametrize(
    "text",
    [
        "We left because of the rain.",
        "She asked if he left.",
        "He is still asleep.",
        "She was so tired that she slept.",
        "We met before the war had ended.",
        "He ran as if he was late.",
        "It was the day when we met.",
        "He not only sang, but he danced.",
        "Did we leave because it was raining?",
        "We left (because it was raining).",
        "We left mainly because it was raining.",
        "We met the so-called king.",
        "A fine day. But it was raining.",
        "We left. So, it is raining.",
        # A clause could hang on either of two verbs.
        "We hoped to leave because it was raining.",
        "We left because it was raining, and she woke.",
        "He slept; we left; but it was raining.",
        "He slept, we left, but it was raining.",
        # A parser would cut at the first marker.
        "We left when the old church bell rang, but it was raining.",
        "We left.\n\nBut it was raining.",
        '"We left." "But it was raining."',
        "We left because it was raining because it was May.",
        "We spoke, so that he could hear.",
        "",
    ],
)
def test_what_is_not_a_marker_gives_no_pair(text):
    assert mine(text) == []


@pytest.mark.parametrize(
    ("statement", "request_"),
    [
        ("Work began in May", "Work as you did in May"),
        ("Use of the road was banned", "Use the road you were shown"),
        ("We were asked to wait", "We ask you to please wait"),
        ("The road was shut", "Note: the road was shut"),
    ],
)
def test_a_request_or_a_heading_is_no_side(statement, request_):
    assert mine(f"{statement}. But it was raining.") == [
        (statement.lower(), "it was raining", "but")
    ]
    assert mine(f"{request_}. But it was raining.") == []
    assert mine(f"It was raining. But {request_.lower()}.") == []


def test_verbs_in_the_present_tense_show_a_clause():
    assert mine("Although the offers, the shop offers tea.") == []
    assert mine("Although prices vary, the shop offers tea.") == [
        ("the shop offers tea", "prices vary", "although")
    ]


def test_sides_are_as_wide_as_in_a_tree():
    assert mine("When it was raining, we left, and he slept. But later, in May, he woke.") == [
        ("we left, and he slept", "it was raining", "when"),
        ("when it was raining, we left, and he slept", "later, in may, he woke", "but"),
    ]


@pytest.mark.parametrize(
    ("side", "expected"),
    [
        ("And then, we left!", "we left"),
        ("For a year we hid", "for a year we hid"),
        ("For we hid", "we hid"),
        ("So many came", "so many came"),
        ("Butter melts", "butter melts"),
        ('he said "no', "he said no"),
        ("it's Ann's (I think)", "it's ann's i think"),
        ("it (the kite) fell", "it (the kite) fell"),
        ("... and", ""),
    ],
)
def test_normalising_a_side(side, expected):
    assert normalised(side) == expected


def test_sides_of_usable_length_only():
    five, many = "we left the old house", "it was " + "very " * 24 + "wet"
    texts = [f"{a} because {b}." for a, b in [(five, five), ("we left it", five), (five, many)]]
    assert [len(list(MarkerMiner().mine(text))) for text in texts] == [1, 0, 0]


def test_other_markers_and_phrases():
    text = "We left. As a result, he wept. While she sang, he slept. We left, but he wept."
    assert mine(text, ["as a result", "while"]) == [
        ("we left", "he wept", "as a result"),
        ("he slept", "she sang", "while"),
    ]


@pytest.mark.parametrize(
    ("second", "marker"),
    [
        ("However, the king was sold.", "however"),
        ("Then the king was sold.", "then"),
        ("The king, for example, was sold.", "for example"),
        ("The king was also sold.", "also"),
        ("The king later was sold.", "later"),
        ("Later kings were sold.", None),
        ("Instead of gold, the king was sold.", None),
        ("The king who also sang was sold.", None),
        ("The king sang and then was sold.", None),
        ("Two years later he was sold.", None),
    ],
)
def test_the_wide_set_looks_back_from_the_start_or_the_main_verb(second, marker):
    expected = [("we left", "the king was sold", marker)] if marker else []
    assert mine(f"We left. {second}", WIDE_MARKERS) == expected


PARTS = ["we left", "It was wet", "the dog had gone", ",", ".", ";", '"', "'", "and", "then", "-"]


@given(st.lists(st.sampled_from([*PARTS, *PARTS[:3], *DMAN_MARKERS]), max_size=25))
def test_no_pair_gives_its_marker_away(parts):
    text = "We left because it was wet.\n\nSee. " + " ".join(parts).replace(" ,", ",").replace(
        " .", "."
    )
    pairs = mine(text)
    assert pairs
    for first, second, marker in pairs:
        for side in (first, second):
            assert side[0].isalnum() and side[-1].isalnum() and side == side.lower()
            assert marker not in side.replace(",", "").split() and '"' not in side
            assert side.split()[0] not in ("and", "then", "but")


def test_no_abbreviation_ends_a_sentence():
    for short in _ABBREVIATIONS.split():
        first = f"We met at the {short}. Smith house."
        assert sentences(f"{first} It rained.") == [first, "It rained."]


@pytest.mark.parametrize("between", ["\n", "\n\n", "\r\n\r\n"])
@pytest.mark.parametrize("width", [60, 72, 10_000])
def test_paragraphs_survive_any_wrapping(between, width):
    text = [("The tide came in over Long Sand. " * n).strip() for n in range(1, 20)]
    # Without blank lines, only a short last line shows where a paragraph ends.
    text = [part for part in text if len(textwrap.wrap(part, width)[-1]) < 0.7 * width]
    assert list(paragraphs(between.join(textwrap.fill(part, width) for part in text))) == text
