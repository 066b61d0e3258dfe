"""The one table of metrics: what each is called, what it means, and which way is better."""

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple


class Metric(NamedTuple):
    title: str  # As it stands within a sentence.
    meaning: str = ""
    sign: int = 1  # -1 if lower is better.
    selects: bool = True  # Whether a run may pick its weights by it.

    @property
    def heading(self) -> str:
        return self.title[0].upper() + self.title[1:]


METRICS = {
    "accuracy": Metric("accuracy"),
    "macro_f1": Metric("macro-F1"),
    "f1": Metric("F1", "of the positive label"),
    "f1_detected": Metric(
        "F1 with detected predicates", "the same F1, given the predicates that the model detects"
    ),
    "exact_match": Metric("exact match", "as SQuAD defines it"),
    "map": Metric("MAP", "mean average precision; ties count as the mean over their orders"),
    "mrr": Metric("MRR", "mean reciprocal rank, likewise"),
    "wasserstein": Metric(
        "Wasserstein", "how far along the scale the probabilities lie from the votes", -1
    ),
    "mae": Metric("MAE", "distance of the expected rating from the votes' mean", -1),
    "pearson": Metric("Pearson", "correlation of the expected rating with the votes' mean"),
    "spearman": Metric("Spearman", "correlation of their ranks"),
    "soft_cross_entropy": Metric("soft cross-entropy", "against the votes' shares, in nats", -1),
    "jsd": Metric("JSD", "Jensen-Shannon distance from the votes", -1),
    "kl": Metric("KL", "KL(votes || model), in nats", -1),
    "brier": Metric("Brier", "squared distance from the votes", -1),
    "total_variation": Metric(
        "total variation", "half the absolute distance from the votes", -1, selects=False
    ),
    "ece": Metric("ECE (gold)", "calibration error against the gold label", -1, selects=False),
    "ece_votes": Metric(
        "ECE (votes)",
        "calibration error against the top label's share of the votes",
        -1,
        selects=False,
    ),
    "consensus": Metric(
        "accuracy on the consensus", "the chance that the model's label is true", selects=False
    ),
    "reward": Metric("reward", "what a run's reward function paid on dev", selects=False),
}
SELECTABLE = tuple(name for name, metric in METRICS.items() if metric.selects)
OF_RUNS = ("consensus", "reward")  # Only a run that aims at one has it, and may select by it.

# A headline, and the columns of a comparison. The first row whose metrics are all there applies.
_MAIN = (
    (("map", "mrr"), ("map", "mrr")),
    (("wasserstein", "mae", "pearson"), ("wasserstein", "mae", "pearson", "spearman")),
    (("accuracy", "f1"), ("accuracy", "f1", "jsd", "kl")),
    (("accuracy", "macro_f1"), ("accuracy", "jsd", "kl", "ece")),
    (("exact_match", "f1"), ("exact_match", "f1")),
    (("f1", "f1_detected"), ("f1",)),
)


def sign_of(select: str) -> int:
    return METRICS[select].sign if select in METRICS else 1


def merit(scores: Mapping[str, float], select: str) -> tuple[float, float]:
    """Higher is better. A small dev split gives unequal weights one score, and its loss decides."""
    loss = scores.get("loss", -math.inf)  # Format 1 holds none, so no tie ousts its weights.
    return round(sign_of(select) * scores[select], 12), -loss


def _first_within(choices: list[tuple[str, ...]], found: Collection[str]) -> tuple[str, ...]:
    known = tuple(name for name in METRICS if name in found)
    return next((names for names in choices if set(names) <= set(known)), known[:1])


def headline_metrics(found: Collection[str]) -> tuple[str, ...]:
    return _first_within([names for names, _ in _MAIN], found)


def compared_metrics(found: Collection[str]) -> tuple[str, ...]:
    return _first_within([names for _, names in _MAIN], found)


def headline(scores: Mapping[str, float]) -> str:
    shown = {METRICS[name].title: scores[name] for name in headline_metrics(scores)}
    if "f1_detected" in scores:
        shown = {"span F1": scores["f1"], "with detected predicates": scores["f1_detected"]}
    shown |= {METRICS[name].title: scores[name] for name in OF_RUNS if name in scores}
    if "temperature" in scores:
        shown |= {METRICS[name].title: scores[name] for name in ("jsd", "kl")}
        shown["temperature"] = scores["temperature"]
    if "encoder_share" in scores:
        shown["the encoder's share"] = scores["encoder_share"]
    return ", ".join(f"{title} {value:.4f}" for title, value in shown.items())


def label_metrics(*, binary: bool, ranks: bool, ordered: bool = False) -> tuple[str, ...]:
    """Name what ``classification_report`` scores."""
    names = ["accuracy", "macro_f1", "jsd", "kl", "brier", "total_variation", "ece", "ece_votes"]
    names.append("soft_cross_entropy")
    if ordered:
        names += ["wasserstein", "mae", "pearson", "spearman"]
    if binary:
        names.append("f1")
    if ranks:
        names += ["map", "mrr"]
    return tuple(names)
