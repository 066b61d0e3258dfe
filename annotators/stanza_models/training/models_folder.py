"""A folder of small models, filled one model at a time so that a stopped training can go on."""

import hashlib
import logging
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import Field

from annotators.stanza_models.annotator import StanzaAnnotator
from annotators.stanza_models.folder import LANGUAGE, NAMES, RESOURCES, TRAINING_RECORD
from annotators.stanza_models.isolation import logging_to, random_state_kept
from annotators.stanza_models.training import scores, word_models
from annotators.stanza_models.training.constituency import stanza_trees, train_constituency_parser
from annotators.stanza_models.training.pretrain import write_pretrain
from annotators.stanza_models.training.sizes import SIZES, Flags
from annotators.syntax import Word
from rlnli.errors import InputError
from rlnli.saved.records import Record
from rlnli.support.checksums import file_checksum
from rlnli.support.outputs import require_no_link_out, require_vacant, write_json
from rlnli.support.progress import progress_bar
from rlnli.support.scratch import sole_scratch_in
from rlnli.support.wording import option

_LOGS = "logs"
_PARSER_DEV_SENTENCES = 500  # Parsing all of dev at each check would rival the training.
_STEP = re.compile(r"(?i:step) (\d+)/(\d+)")
_EPOCH = re.compile(r"Epoch (\d+) finished")

Item = TypeVar("Item")


@dataclass(frozen=True)
class Splits(Generic[Item]):
    train: Sequence[Item] = ()
    dev: Sequence[Item] = ()
    test: Sequence[Item] = ()


class Treebanks(NamedTuple):
    words: Splits[Sequence[Word]]
    trees: Splits[str]  # In brackets, each under ROOT.
    entities: Splits[Sequence[tuple[str, str]]]


class TrainingRecord(Record):
    FILE = TRAINING_RECORD

    size: str
    vectors: str | None  # Their checksum.
    data: dict[str, str]  # By processor, a digest of its treebank.
    minutes: dict[str, float]
    # These two come once all models are trained.
    stanza: str | None = None
    test: dict[str, float] = Field(default_factory=dict)


class _Progress(logging.Handler):
    """Moves a bar as a trainer logs its steps or epochs."""

    def __init__(self, title: str, epochs: int | None) -> None:
        super().__init__()
        self.bar = progress_bar(title, "epoch" if epochs else "step", total=epochs)

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if step := _STEP.search(message):
            self.bar.total = int(step[2])
        if reached := step or _EPOCH.match(message):
            self.bar.update(int(reached[1]) - self.bar.n)


@contextmanager
def _logged(path: Path, progress: _Progress) -> Iterator[None]:
    path.parent.mkdir(exist_ok=True)
    path.unlink(missing_ok=True)  # It may be a link.
    with progress.bar, path.open("x", encoding="utf-8") as log:
        handler = logging.StreamHandler(log)
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        with logging_to(handler, progress), redirect_stdout(log), redirect_stderr(log):
            yield


def _digest(splits: Splits[Any]) -> str:
    return hashlib.sha256(repr([splits.train, splits.dev]).encode()).hexdigest()


class FolderTraining:
    """Trains the models that ``out`` lacks. A model appears there only once it is finished."""

    def __init__(self, out: Path, treebanks: Treebanks, *, size: str, vectors: Path | None) -> None:
        self._out, self._treebanks = out.absolute(), treebanks
        self._size, self._vectors = size, vectors
        words, trees, entities = treebanks
        self._data: dict[str, Splits[Any]] = dict.fromkeys(("pos", "lemma", "depparse"), words)
        self._data |= {"constituency": trees, "ner": entities}
        self.processors = [name for name, splits in self._data.items() if splits.train]
        if all(word.lemma == "_" for sentence in words.train for word in sentence):
            self.processors.remove("lemma")
        elif all(word.lemma == "_" for sentence in words.dev for word in sentence):
            raise InputError(
                f"{option('dev')} has no lemmas, and the lemmatiser is chosen by them."
            )
        self._record = self._checked_record()

    def _path(self, kind: str) -> Path:
        return self._out / LANGUAGE / kind / f"{self._size}.pt"

    def _checked_record(self) -> TrainingRecord:
        """Refuse a folder whose finished models came from other inputs."""
        inputs = {"size": self._size, "vectors": self._vectors and file_checksum(self._vectors)}
        digests = {name: _digest(self._data[name]) for name in self.processors}
        another = f"Choose another {option('out')}"
        if not (self._out / TRAINING_RECORD).exists():
            require_vacant(self._out, f"train-stanza did not make it. {another}.")
            return TrainingRecord.model_validate(inputs | {"data": digests, "minutes": {}})
        before = TrainingRecord.read(self._out)
        if any(self._out.glob(f"{LANGUAGE}/*/*.pt")):
            changed = [option(key) for key in inputs if getattr(before, key) != inputs[key]]
            changed += [
                f"data for the {NAMES[name]}"
                for name in self.processors
                if self.is_finished(name) and before.data.get(name) != digests[name]
            ]
            if changed:
                raise InputError(
                    f"{self._out} was trained with other {changed[0]}. {another}, or remove it."
                )
        return before.model_copy(update=inputs | {"data": before.data | digests})

    def is_finished(self, processor: str) -> bool:
        return self._path(processor).is_file()

    def train(self, processor: str) -> None:
        for kind in ("pretrain", processor):
            require_no_link_out(self._path(kind).parent, self._out)
        require_no_link_out(self._out / _LOGS, self._out)
        with sole_scratch_in(self._out) as scratch:
            self._record = self._checked_record()  # Again: another may have trained meanwhile.
            self._train(processor, scratch)

    def _train(self, processor: str, scratch: Path) -> None:
        (self._out / RESOURCES).unlink(missing_ok=True)  # It marks the folder as finished.
        self._record.write(self._out)
        if not self._path("pretrain").exists():
            with logging_to():
                write_pretrain(self._path("pretrain"), self._training_words(), self._vectors)
        flags = SIZES[self._size][processor] | {"shorthand": f"{LANGUAGE}_{self._size}"}
        flags |= {"save_dir": str(scratch), "save_name": "unfinished.pt"}
        if processor != "lemma":
            flags["wordvec_pretrain_file"] = str(self._path("pretrain"))
        progress = _Progress(NAMES[processor].capitalize(), int(flags.get("epochs", 0)) or None)
        started, log = time.monotonic(), self._out / _LOGS / f"{processor}.log"
        with _logged(log, progress), random_state_kept():
            self._run_trainer(processor, flags, scratch)
        if not (scratch / "unfinished.pt").exists():
            raise InputError(f"stanza saved no {NAMES[processor]}. See {log}.")
        self._record.minutes[processor] = round((time.monotonic() - started) / 60, 1)
        self._record.write(self._out)
        self._path(processor).parent.mkdir(exist_ok=True)
        (scratch / "unfinished.pt").replace(self._path(processor))

    def _training_words(self) -> Iterator[str]:
        words, trees, entities = self._treebanks
        yield from (word.text for sentence in words.train for word in sentence)
        yield from (word for tree in stanza_trees(trees.train) for word in tree.leaf_labels())
        yield from (text for sentence in entities.train for text, _ in sentence)

    def _run_trainer(self, processor: str, flags: Flags, scratch: Path) -> None:
        train, dev = self._data[processor].train, self._data[processor].dev
        if processor in ("depparse", "constituency"):
            dev = dev[:: -(-len(dev) // _PARSER_DEV_SENTENCES)]
        if processor == "constituency":
            tagger = StanzaAnnotator(self._out).processors.pipeline("pos")
            words = self._treebanks.words.train
            use_xpos = all(word.xpos != "_" for sentence in words for word in sentence)
            train_constituency_parser(train, dev, flags, tagger=tagger, use_xpos=use_xpos)
            return
        if processor == "depparse":
            train, dev = self._retagged(train), self._retagged(dev)
        trainers: dict[str, Callable[[Any, Any, Flags, Path], None]] = {
            "pos": word_models.train_tagger,
            "lemma": word_models.train_lemmatiser,
            "depparse": word_models.train_dependency_parser,
            "ner": word_models.train_entity_tagger,
        }
        trainers[processor](train, dev, flags, scratch)

    def _retagged(self, sentences: word_models.Sentences) -> word_models.Sentences:
        """Give the parser the tags that it will meet in use. Very long sentences keep theirs."""
        retagged = list(sentences)
        texts = [[word.text for word in sentence] for sentence in sentences]
        for number, tagged in StanzaAnnotator(self._out).sentences(texts, ["pos"]):
            retagged[number] = [
                word._replace(upos=tags.upos, xpos=tags.xpos or "_", features=tags.feats or "")
                for word, tags in zip(sentences[number], tagged.words, strict=True)
            ]
        return retagged

    def finish(self) -> scores.Scores:
        """Score the models on the test splits, and then list them for stanza."""
        annotator = StanzaAnnotator(self._out)
        words, trees, entities = self._treebanks
        found: scores.Scores = {}
        if words.test:
            found |= scores.word_scores(annotator, words.test)
        if trees.test:
            found |= scores.tree_scores(annotator, trees.test)
        if entities.test:
            with logging_to():
                found |= scores.entity_scores(annotator, entities.test)
        test = {name: round(score, 4) for name, score in found.items()}
        scored = {"stanza": version("stanza"), "test": self._record.test | test}
        self._record = self._record.model_copy(update=scored)
        self._record.write(self._out)
        write_json(self._out / RESOURCES, self._resources())
        return test

    def _resources(self) -> dict[str, Any]:
        """Describe the folder in stanza's own terms, so that any ``stanza.Pipeline`` can use it."""
        needs = [{"model": "pretrain", "package": self._size}]
        finished = list(filter(self.is_finished, self._data))
        english: dict[str, Any] = {
            name: {self._size: {"dependencies": [] if name == "lemma" else needs}}
            for name in finished
        }
        default = {"tokenize": "pretokenized", "lemma": "identity"}
        default |= dict.fromkeys(finished, self._size)
        english |= {"pretrain": {self._size: {}}, "packages": {"default": default}}
        return {LANGUAGE: english | {"lang_name": "English"}}
