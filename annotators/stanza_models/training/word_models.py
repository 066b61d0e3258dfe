"""The tagger, lemmatiser, dependency parser and entity tagger, whose trainers read files."""

import json
import zipfile
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from stanza.models import lemmatizer, ner_tagger, parser, tagger

from annotators.stanza_models.training.sizes import Flags, command_line
from annotators.syntax import ROOT, Word

Sentences = Sequence[Sequence[Word]]
EntitySentences = Sequence[Sequence[tuple[str, str]]]  # Words and their tags.

_LENGTH_GROUPS = 8
# The character model takes a step for each letter of a batch's longest word.
_LONGEST_WORD = 24


def _conllu(sentences: Iterable[Sequence[Word]]) -> str:
    lines = []
    for words in sentences:
        for number, word in enumerate(words, start=1):
            fields = [number, word.text[:_LONGEST_WORD], word.lemma, word.upos, word.xpos]
            fields += [word.features or "_", word.head + 1, word.relation, "_", "_"]
            lines.append("\t".join(map(str, fields)) + "\n")
        lines.append("\n")
    return "".join(lines)


def _saved(path: Path, text: str) -> str:
    path.write_text(text, encoding="utf-8")
    return str(path)


def train_tagger(train: Sentences, dev: Sentences, flags: Flags, scratch: Path) -> None:
    # The trainer fills each batch from one file. Files of like lengths halve the time of a step.
    ordered = sorted(train, key=len)
    size = max(-(-len(ordered) // _LENGTH_GROUPS), 10 * int(flags["batch_size"]))
    with zipfile.ZipFile(scratch / "train.zip", "w") as archive:
        for start in range(0, len(ordered), size):
            archive.writestr(f"{start}.conllu", _conllu(ordered[start : start + size]))
    files: Flags = {
        "train_file": str(scratch / "train.zip"),
        "eval_file": _saved(scratch / "dev.conllu", _conllu(sorted(dev, key=len))),
    }
    tagger.main(command_line(flags | files | {"lang": "en", "fix_eval_interval": True}))


def _lexicon(sentences: Sentences) -> list[list[Word]]:
    """Return each word and tag once, with its usual lemma, and the frequent ones first.

    The network serves only unseen words, so repeats teach it nothing. The trainer's dictionary
    breaks ties by order.
    """
    words = [word for words in sentences for word in words if len(word.text) <= _LONGEST_WORD]
    counts = Counter((word.text, word.upos, word.lemma) for word in words if word.lemma != "_")
    usual: dict[tuple[str, str], Word] = {}
    for (text, upos, lemma), _ in counts.most_common():
        usual.setdefault((text, upos), Word(text, lemma, upos, "_", "", ROOT, "root"))
    return [[word] for word in usual.values()]


def train_lemmatiser(train: Sentences, dev: Sentences, flags: Flags, scratch: Path) -> None:
    files: Flags = {
        "train_file": _saved(scratch / "train.conllu", _conllu(_lexicon(train))),
        "eval_file": _saved(scratch / "dev.conllu", _conllu(_lexicon(dev))),
    }
    lemmatizer.main(command_line(flags | files))


def train_dependency_parser(train: Sentences, dev: Sentences, flags: Flags, scratch: Path) -> None:
    files: Flags = {
        "train_file": _saved(scratch / "train.conllu", _conllu(train)),
        "eval_file": _saved(scratch / "dev.conllu", _conllu(dev)),
    }
    parser.main(command_line(flags | files | {"lang": "en", "no_checkpoint": True}))


def _entity_json(sentences: EntitySentences) -> str:
    return json.dumps([[{"text": text, "ner": tag} for text, tag in words] for words in sentences])


def train_entity_tagger(
    train: EntitySentences, dev: EntitySentences, flags: Flags, scratch: Path
) -> None:
    files: Flags = {
        "train_file": _saved(scratch / "train.json", _entity_json(train)),
        "eval_file": _saved(scratch / "dev.json", _entity_json(dev)),
    }
    ner_tagger.main(command_line(flags | files))
