"""An inference model whose answers a test can foresee, since it only compares words."""

import re
from types import SimpleNamespace

import numpy as np

from rlnli.tasks.pairs.predictor import Predictor


def words(text):
    return set(re.findall(r"\w+", text.lower()))


class WordScorer:
    """A premise entails as far as it has the hypothesis's words, unless only one says "never"."""

    name, task, annotators, label_shares, share, temperature = "words", "nli", (), None, 1.0, 1.0
    opinions = None

    def __init__(self, labels, max_length):
        self.labels, self.read = list(labels), []
        self.reader = SimpleNamespace(encode=self._encode, max_length=max_length)

    def in_precision(self, precision):
        return self

    def _encode(self, table):
        texts = list(zip(table["text_a"].to_pylist(), table["text_b"].to_pylist(), strict=True))
        cut = np.array([len(f"{a} {b}".split()) > self.reader.max_length for a, b in texts])
        return SimpleNamespace(texts=texts, truncated=cut, texts_cut=0, texts_without_parse=0)

    def probabilities(self, pairs):
        self.read += pairs.texts
        rows = []
        for premise, hypothesis in ((words(a), words(b)) for a, b in pairs.texts):
            denied = ("never" in premise) != ("never" in hypothesis)
            entailed = 0.001 + 0.99 * (not denied) * 0.1 ** len(hypothesis - premise)
            against = 0.9 if denied else 0.001
            shares = {"entailment": entailed, "contradiction": against}
            rest = 1 - sum(shares.get(label, 0) for label in self.labels)
            rows.append([shares.get(label, rest) for label in self.labels])
        return np.array(rows)


def word_model(labels=("contradiction", "neutral", "entailment"), max_length=512):
    return Predictor([WordScorer(labels, max_length)])
