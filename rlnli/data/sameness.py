"""When two texts are the same text."""

import re
import string
import unicodedata

import regex

_PLAIN = re.compile(r"[A-Za-z ,.'?]*")
_NOT_LETTERS = str.maketrans("", "", string.punctuation + " ")
# What tokenisers rewrite: a treebank's brackets, quotes, long dashes and ellipses.
_REWRITTEN = regex.compile(r"-[lr][rsc]b-|[`´'\"‘’“”()\[\]{}—…]|-{2,}|\.{2,}")
_DASH = regex.compile(r"[\p{Pd}−]")
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
_HYPHEN = regex.compile(r"(?<=[\p{L}\p{M}])(?:-|\s+-\s+)(?=\p{L})")
_MEANINGFUL = regex.compile(
    r"""[\p{L}\p{M}\p{N}\p{S}\#%‰-]+
    | (?<=\d\s*) [.,:/*·٫．，] (?=\s*\d)    # 1.5, 3:30, 1/2
    | (?<![\p{L}\p{M}]) \. (?=\d)           # .5
    | (?<=\d) \s (?=\s*\d)                  # 1 5
    | ! (?=\s*=)""",
    regex.VERBOSE,
)


def comparable(text: str) -> str:
    """Return what is left without case, spacing and the punctuation of sentences.

    A raw and a tokenised copy are then equal. Signs, symbols, marks and the points within numbers
    stay. Runs store digests of this, so a change needs a new version in ``rlnli.saved.seen``.
    """
    if _PLAIN.fullmatch(text):
        kept = text.lower().translate(_NOT_LETTERS)
    else:
        folded = unicodedata.normalize("NFC", unicodedata.normalize("NFD", text).casefold())
        spaced = _DASH.sub("-", _REWRITTEN.sub(" ", _INVISIBLE.sub("", folded)))
        kept = "".join(_MEANINGFUL.findall(_HYPHEN.sub("", " ".join(spaced.split()))))
    return kept or "".join(text.split())


def letters_and_digits(text: str) -> str:
    """The first version of ``comparable``. Its digests are stored, and it orders a split."""
    return re.sub(r"[\W_]+", "", text.casefold()) or text
