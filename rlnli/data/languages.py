"""What can safely be said of the language of some texts, for a card or to pick a backbone."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

# The first five of each are in any longer sample of it, and a related language lacks some of them.
_COMMON_WORDS = {
    "English": "the and of is with a to in on are for that it at was what how my you not",
    "German": "der und ist eine mit die das ein nicht auf den von zu im sich ich sind für dem wie",
    "Dutch": "de het een van zijn en is niet op met dat voor ik te er aan naar wordt ook hoe",
    "French": "le les une et est de la un des du dans sur pas que pour avec il je au à",
    "Spanish": "el los las y una de la un es en del que con por para no está se su al",
    "Italian": "il di che è della la le un una e non per con sono nel si gli del lo ha",
    "Portuguese": "o um uma em com de a os e é do da que não para no na está se dos",
    "Russian": "и что с не это в на он по как я из к она у от его был для но",
}
_WORDS = {language: words.split() for language, words in _COMMON_WORDS.items()}
_WORD = re.compile(r"[^\W\d_]+")
_MOST, _SOME = 0.6, 0.1  # Shares of the texts.
_RARELY = 0.005  # A share that a borrowed word or a name may have.
_CHARACTERS_READ = 500
_SCRIPTS = {"CJK": "Han", "HIRAGANA": "Kana", "KATAKANA": "Kana"}
# Common in any English, and rare as words of other languages. So "a", "in" and "no" are left out.
_ENGLISH = frozenset(
    """the and of to is are was were be been it its that this these there they them their he his she
    her you your we our i my with for from on at by as or but not if what which who how why when
    where can could will would should do does did have has had about than into""".split()  # noqa: SIM905
)
_FEWEST_ENGLISH = 0.15  # Of the words. English prose has about a third.
_LONG, _MOST_LONG_WITHOUT = 8, 0.15


def _languages(texts: Sequence[str]) -> dict[str, float]:
    """Return the share of the texts that each evident language has, the largest first."""
    counts: Counter[str] = Counter()
    found = {language: Counter[str]() for language in _WORDS}
    for text in texts:
        words = set(_WORD.findall(text.lower()))
        hits = {language: words.intersection(common) for language, common in _WORDS.items()}
        best, second = sorted(hits, key=lambda language: -len(hits[language]))[:2]
        if len(hits[best]) > len(hits[second]):
            counts[best] += 1
            found[best].update(hits[best])
    return {
        language: count / len(texts)
        for language, count in counts.most_common()
        if count >= _SOME * len(texts)
        and all(found[language][word] > _RARELY * count for word in _WORDS[language][:5])
    }


def _scripts(texts: Sequence[str]) -> list[str]:
    scripts: Counter[str] = Counter()
    for letter, count in Counter(filter(str.isalpha, "".join(texts))).items():
        name = unicodedata.name(letter, "another").split()[0]
        scripts[_SCRIPTS.get(name, name.title())] += count
    return [name for name, count in scripts.most_common() if count >= _SOME * scripts.total()]


def describe_language(texts: Sequence[str]) -> str:
    """Complete "The texts are ...". A language that is not evident is not named."""
    texts = [text[:_CHARACTERS_READ] for text in texts]
    parts = [
        f"{'mostly' if share >= _MOST else 'partly'} in {language}"
        for language, share in _languages(texts).items()
    ]
    if parts:
        return f"{' and '.join(parts)}, to judge by the commonest words of a sample"
    scripts = " and ".join(_scripts(texts))
    return "in a language that was not identified" + (f", in {scripts} letters" if scripts else "")


def why_not_english(texts: Sequence[str]) -> str | None:
    """In doubt it says not English, since a multilingual encoder reads English too."""
    texts = [text[:_CHARACTERS_READ].lower() for text in texts]
    if others := [script for script in _scripts(texts) if script != "Latin"]:
        return f"the texts have {others[0]} letters"
    marks = [[word in _ENGLISH for word in _WORD.findall(text)] for text in texts]
    if sum(map(sum, marks)) < _FEWEST_ENGLISH * sum(map(len, marks)):
        return "the texts have few common English words"
    long = [any(words) for words in marks if len(words) >= _LONG]
    if long.count(False) > _MOST_LONG_WITHOUT * len(long):
        return "many texts have no common English word"
    return None
