"""The audit's consensus beside other methods, against experts' labels.

    python benchmarks/crowd.py votes FOLDER...
    python benchmarks/crowd.py model FOLDER MODEL
    python benchmarks/crowd.py careless FILE OUT

A FOLDER holds votes.csv.gz (item, worker, label) and truth.csv.gz (item, truth). ``votes`` needs
crowd-kit, and ``model`` cleanlab too. ``careless`` writes FILE again with a fifth of its annotators
answering at random, and prints where an audit ranks them.
"""

import argparse
import logging
import time
import zlib
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

import rlnli
from rlnli.auditing.opinions import given_opinions
from rlnli.auditing.report import Audit
from rlnli.crowd.consensus import infer_consensus
from rlnli.data.ballots import ballots_of
from rlnli.data.rows.labels import LabelRules


def read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def truth_in(folder: Path) -> pd.Series:
    return read(folder / "truth.csv.gz").set_index("item")["truth"]


def scores(probabilities: pd.DataFrame, truth: pd.Series) -> dict[str, float]:
    """Score a row for each item and a column for each label. A tie counts in part."""
    given = probabilities.loc[truth.index].to_numpy()
    is_top = np.isclose(given, given.max(axis=1, keepdims=True), rtol=0, atol=1e-12)
    right = is_top[np.arange(len(truth)), probabilities.columns.get_indexer(truth)] / is_top.sum(1)
    confidence = given.max(axis=1)
    is_unseen = np.array([zlib.crc32(item.encode()) % 3 > 0 for item in truth.index])
    gaps = np.bincount(np.minimum(confidence * 10, 9).astype(int), right - confidence)
    return {
        "accuracy": right.mean(),
        "unseen": right[is_unseen].mean(),  # The other third helped to design the method.
        "confidence": confidence.mean(),
        "ece": np.abs(gaps).sum() / len(truth),
    }


def probabilities_of(audit: Audit) -> pd.DataFrame:
    items = audit.items.set_index("item")
    return items.filter(regex="^p_").rename(columns=lambda name: name.removeprefix("p_"))


def audited(votes: pd.DataFrame) -> pd.DataFrame:
    return probabilities_of(rlnli.audit(votes[["item", "worker", "label"]]))


def majority(votes: pd.DataFrame) -> pd.DataFrame:
    return pd.crosstab(votes["item"], votes["label"], normalize="index")


def dawid_skene(votes: pd.DataFrame) -> pd.DataFrame:
    from crowdkit.aggregation import DawidSkene

    return DawidSkene().fit_predict_proba(votes.rename(columns={"item": "task"}))


def mace(votes: pd.DataFrame) -> pd.DataFrame:
    from crowdkit.aggregation import MACE

    return MACE().fit_predict_proba(votes.rename(columns={"item": "task"}))


def crowdlab(votes: pd.DataFrame, opinions: pd.DataFrame) -> pd.DataFrame:
    """It gives a label and its chance, so the other labels share the rest."""
    from cleanlab.multiannotator import get_label_quality_multiannotator

    numbered = votes.assign(label=opinions.columns.get_indexer(votes["label"]))
    wide = numbered.pivot(index="item", columns="worker", values="label").loc[opinions.index]
    found = get_label_quality_multiannotator(wide, opinions.to_numpy(), verbose=False)
    labels = found["label_quality"]["consensus_label"].to_numpy(int)
    return pd.DataFrame(np.eye(opinions.shape[1])[labels], opinions.index, opinions.columns)


def from_votes(folders: list[Path]) -> None:
    rows = {}
    for folder in folders:
        votes = read(folder / "votes.csv.gz")[["item", "worker", "label"]]
        for method in (majority, dawid_skene, mace, audited):
            method(votes.head(60))  # So that importing is not timed.
            start = time.process_time()
            found = method(votes)
            seconds = {"seconds": time.process_time() - start}
            rows[folder.name, method.__name__] = scores(found, truth_in(folder)) | seconds
    print(pd.DataFrame(rows).T.round(4).to_string())


def with_model(folder: Path, model: str, draws: int, cache: Path | None) -> None:
    votes = read(folder / "votes.csv.gz")
    corpus = rlnli.prepare(votes)
    ids, labels = list(corpus["train"]["id"]), corpus.labels
    if cache and cache.exists():
        opinions = read(cache).set_index("item").astype(float)
    else:
        given = given_opinions(rlnli.load(model), corpus, LabelRules())
        opinions = pd.DataFrame(given, pd.Index(ids, name="item"), labels)
        opinions.to_csv(cache)
    print(f"The model alone: {scores(opinions, truth_in(folder))['accuracy']:.4f}")
    results = defaultdict(list)
    for n_votes in (3, 5):
        for seed in range(draws):
            drawn = votes.sample(frac=1, random_state=seed).groupby("item").head(n_votes)
            # What audit --model does, without asking the model again for each draw.
            bare = drawn[["item", "worker", "label"]]
            records = rlnli.prepare(bare, text="item", id="item", labels=labels).tables["train"]
            order, ballots = records["id"].to_pylist(), ballots_of(records)
            alone = infer_consensus(ballots)
            helped = infer_consensus(ballots, opinions=opinions.loc[order].to_numpy())
            for name, found in {
                "majority": majority(drawn),
                "dawid_skene": dawid_skene(drawn),
                "crowdlab": crowdlab(drawn, opinions),
                "audit --votes-only": pd.DataFrame(alone.probabilities, order, labels),
                "audit --model": pd.DataFrame(helped.probabilities, order, labels),
            }.items():
                results[n_votes, name].append(scores(found, truth_in(folder)))
    table = {key: pd.DataFrame(rows).agg(["mean", "std"]).stack() for key, rows in results.items()}
    print(pd.DataFrame(table).T.round(4).to_string())


def made_careless(file: Path, out: Path, seed: int) -> None:
    votes, chance = read(file), np.random.default_rng(seed)
    votes = votes.drop_duplicates(["item", "annotator"], keep="last")
    clean = majority(votes)
    everyone = sorted(set(votes["annotator"]))
    careless = chance.choice(everyone, len(everyone) // 5, replace=False)
    is_theirs = votes["annotator"].isin(careless)
    votes.loc[is_theirs, "label"] = chance.choice(sorted(set(votes["label"])), is_theirs.sum())
    votes.to_csv(out, index=False, mode="x")
    audit = rlnli.audit(votes)
    ranked = audit.annotators
    ranked["careless"] = ranked["annotator"].isin(careless)
    print(
        f"{len(careless)} of {len(everyone)} annotators, with {is_theirs.mean():.0%} of the votes"
    )
    print(
        f"Of the first {len(careless)}, {ranked['careless'][: len(careless)].sum()} are careless."
    )
    print(ranked.loc[ranked["careless"], ["votes", "reliability"]].round(2).T.to_string())
    truth = clean[clean.eq(clean.max(axis=1), axis=0).sum(axis=1) == 1].idxmax(axis=1)
    for name, found in {"majority": majority(votes), "consensus": probabilities_of(audit)}.items():
        print(f"The {name} against the clean majority: {scores(found, truth)['accuracy']:.4f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trial", choices=["votes", "model", "careless"])
    parser.add_argument("inputs", nargs="+")
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--cache", type=Path, help="A CSV file that keeps the model's opinions.")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    paths = list(map(Path, arguments.inputs))
    if arguments.trial == "votes":
        from_votes(paths)
    elif arguments.trial == "model":
        with_model(paths[0], arguments.inputs[1], arguments.draws, arguments.cache)
    else:
        made_careless(paths[0], paths[1], arguments.seed)


if __name__ == "__main__":
    main()
