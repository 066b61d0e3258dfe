"""Scores of a folder's models as they are used: on gold words, with predicted tags."""

from collections.abc import Sequence
from statistics import fmean

from stanza.models.ner.scorer import score_by_entity
from stanza.models.ner.utils import process_tags

from annotators.stanza_models.annotator import StanzaAnnotator
from annotators.stanza_models.training.constituency import bracket_f1, stanza_trees
from annotators.stanza_models.training.word_models import EntitySentences, Sentences
from annotators.syntax import Word

Scores = dict[str, float]

_NO_WORD = Word("", "", "", "", "?", -2, "")  # Wrong in every field.


def _universal(relation: str) -> str:
    return relation.partition(":")[0]


def word_scores(annotator: StanzaAnnotator, sentences: Sentences) -> Scores:
    """Shares of words. As in CoNLL 2018, punctuation counts and relation subtypes do not."""
    parses = annotator.parse([[word.text for word in words] for words in sentences])
    pairs = [
        pair
        for gold, parse in zip(sentences, parses, strict=True)
        for pair in zip(gold, parse or [_NO_WORD] * len(gold), strict=True)
    ]
    right = {
        "UPOS": [gold.upos == word.upos for gold, word in pairs],
        "XPOS": [gold.xpos == word.xpos for gold, word in pairs if gold.xpos != "_"],
        "features": [
            set(gold.features.split("|")) == set(word.features.split("|")) for gold, word in pairs
        ],
        "lemma": [gold.lemma == word.lemma for gold, word in pairs if gold.lemma != "_"],
        "UAS": [gold.head == word.head for gold, word in pairs],
        "LAS": [
            gold.head == word.head and _universal(gold.relation) == _universal(word.relation)
            for gold, word in pairs
        ],
    }
    return {name: fmean(values) for name, values in right.items() if values}


def tree_scores(annotator: StanzaAnnotator, trees: Sequence[str]) -> Scores:
    gold = stanza_trees(trees)
    texts = [tree.leaf_labels() for tree in gold]
    parsed = {n: sentence.constituency for n, sentence in annotator.sentences(texts, ["tree"])}
    return {"bracket F1": bracket_f1(gold, [parsed.get(n) for n in range(len(gold))])}


def entity_scores(annotator: StanzaAnnotator, sentences: EntitySentences) -> Scores:
    predicted = annotator.annotate([[text for text, _ in words] for words in sentences], ["ner"])
    gold = [[tag for _, tag in words] for words in process_tags(sentences, "bioes")]
    return {"entity F1": score_by_entity(predicted["ner"], gold, verbose=False)[2]}
