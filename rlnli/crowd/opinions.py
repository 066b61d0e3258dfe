"""What each annotator would say: the crowd's logits, moved by a small linear model per person.

It reads what the network's last layer reads, so a text is encoded once for everyone, and the
crowd's answer is the same with it and without.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import softmax

from rlnli.data.label_space import spelling

UNKNOWN = -1


def name_keys(names: Sequence[str], salt: bytes) -> np.ndarray:
    """Names are often addresses or workers' ids, and models are shared, so only digests are kept.

    The salt keeps one person's digests in two models apart.
    """
    spelt = (spelling(name).encode(errors="replace") for name in names)
    digests = (hashlib.blake2b(name, digest_size=8, key=salt).digest() for name in spelt)
    return np.frombuffer(b"".join(digests), "<u8")


def logits_of(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, 1e-300))


def by_person(traits: np.ndarray, people: np.ndarray, n_people: int) -> sparse.csr_array:
    """Return ``(n_votes, n_people * n_traits)``, with each vote's traits in its person's block."""
    n_votes, width = traits.shape
    columns = people[:, None] * width + np.arange(width)
    entries = traits.ravel(), columns.ravel(), np.arange(n_votes + 1) * width
    return sparse.csr_array(entries, shape=(n_votes, n_people * width))


@dataclass(frozen=True)
class Traits:
    """A constant, and the few directions in which the network's features vary most."""

    centre: np.ndarray  # (n_features,)
    directions: np.ndarray  # (n_features, n_traits - 1)

    def of(self, features: np.ndarray) -> np.ndarray:
        return np.c_[np.ones(len(features)), (features - self.centre) @ self.directions]


@dataclass(frozen=True)
class Opinions:
    salt: bytes
    keys: np.ndarray  # (n_people,) from ``name_keys``, ascending.
    traits: Traits
    weights: np.ndarray  # (n_people, n_traits, n_labels)
    sharpness: float  # One person is more predictable than a person drawn from the crowd.

    def people(self, names: Sequence[str | None]) -> np.ndarray:
        """Return each name's place in ``keys``, or ``UNKNOWN``."""
        keys = name_keys([name or "" for name in names], self.salt)
        places = np.searchsorted(self.keys, keys) % len(self.keys)
        return np.where(self.keys[places] == keys, places, UNKNOWN)

    def answers(
        self, crowd: np.ndarray, features: np.ndarray, rows: np.ndarray, people: np.ndarray
    ) -> np.ndarray:
        """Return ``(n_asked, n_labels)``: what each of ``people`` would say of its row.

        Args:
            crowd: ``(n_rows, n_labels)`` probabilities. Like the result, before any temperature.
            features: ``(n_rows, n_features)``.
        """
        answers, known = crowd[rows], people != UNKNOWN
        design = by_person(self.traits.of(features)[rows[known]], people[known], len(self.keys))
        moves = design @ self.weights.reshape(-1, crowd.shape[1])
        answers[known] = softmax(self.sharpness * logits_of(answers[known]) + moves, axis=1)
        return answers
