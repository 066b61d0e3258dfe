"""Training on the inferred truth, and without some annotators."""

import numpy as np
import pyarrow as pa
import pytest
import torch

import rlnli
from rlnli.data.targets import training_targets
from rlnli.objectives.pair import pair_loss
from rlnli.saved.run_folder import RunFolder
from rlnli.settings import ObjectiveSettings
from rlnli.tasks.pairs.consensus import consensus_beside, with_consensus
from tests.helpers import FITTING, TINY, make_splits

WORDS = ["sleeps", "runs", "eats"]
CONSENSUS = {"objective.target": "consensus"}


def votes(n=150, seed=0, careful=("ann", "bo", "cy")):
    """Two careful people and one who guesses, or one and two, vote on each text's verb."""
    chance, rows = np.random.default_rng(seed), []
    for item in range(n):
        truth, n_careful = WORDS[item % 3], 1 + item % 2
        cast = dict.fromkeys(chance.permutation(careful)[:n_careful], truth)
        guessers = chance.permutation(["gus", "gil", "guy"])[: 3 - n_careful]
        cast |= {who: chance.choice(WORDS) for who in guessers}
        text = f"The owl {truth} {seed}x{item}"
        rows += [{"text": text, "annotator": str(w), "label": str(v)} for w, v in cast.items()]
    return rows


@pytest.fixture(scope="module")
def corpus():
    return rlnli.prepare(votes(), dev=votes(30, seed=1), labels=WORDS)


def targets_of(train, **settings):
    objective = ObjectiveSettings(target="consensus", **settings)
    return with_consensus(training_targets(train, objective, 0), train, objective, 0, ordered=False)


def test_the_target_is_the_audits_and_the_reward_weighs_votes_by_reliability(corpus):
    splits, audit = (
        make_splits(corpus["train"], corpus["dev"]),
        rlnli.audit(votes(), votes_only=True),
    )
    targets, truth = targets_of(splits.train), np.arange(150) % 3
    items = audit.items.set_index("text").loc[splits.train["text"].to_pylist()]
    np.testing.assert_allclose(targets.shares, items[[f"p_{word}" for word in WORDS]], atol=1e-6)
    assert (targets.gold == truth).mean() > 0.95 > (splits.train["label"] == truth).mean() + 0.1
    reliability = audit.annotators.set_index("annotator")["reliability"].clip(lower=0.01)
    for paid, ballots in zip(targets.agreement, splits.train["annotator_votes"], strict=True):
        expected = np.zeros(3)
        for ballot in ballots.as_py():
            expected[ballot["label"]] += reliability[ballot["annotator"]]
        np.testing.assert_allclose(paid, expected / expected.sum(), atol=1e-6)
    on_dev = consensus_beside(splits.dev, splits.train, ordered=False)
    assert (on_dev.argmax(axis=1) == truth[:30]).mean() > 0.9


@pytest.mark.parametrize(("name", "score"), [("agreement", 0.5), ("brier", -0.32)])
def test_only_dmans_reward_pays_for_the_weighted_votes(name, score):
    loss = pair_loss(
        torch.tensor([[0.2, 0.8]]).log(),
        gold=torch.tensor([0]),
        vote_shares=torch.tensor([[0.6, 0.4]]),
        agreement=torch.tensor([[0.5, 0.5]]),
        settings=ObjectiveSettings(target="consensus", reward=name),
    )
    assert loss.curves["reward"].item() == pytest.approx(score)


def test_a_bare_label_stays_and_teachers_and_caps_count_as_with_votes(corpus):
    train = make_splits(corpus["train"], corpus["dev"]).train
    bare = train.slice(0, 1).to_pylist()[0] | {
        "label": 2,
        "votes": [0, 0, 1],
        "annotator_votes": [],
    }
    train = pa.concat_tables([train, pa.Table.from_pylist([bare], train.schema)])
    alone = targets_of(train).shares
    assert alone[-1].tolist() == [0, 0, 1]
    taught = train.append_column("model_votes", [[[1.0, 0, 0]] * len(train)])
    np.testing.assert_allclose(targets_of(taught).shares[:-1], (3 * alone[:-1] + [1, 0, 0]) / 4)
    cut = targets_of(train, max_votes=2)
    assert ((cut.agreement > 0) == (cut.votes > 0)).all() and cut.votes.sum(axis=1).max() == 2


def test_a_run_is_as_sure_as_the_consensus_and_resumes_only_with_the_same_voters(corpus, tmp_path):
    settings = TINY | FITTING | CONSENSUS | {"objective.reward": "agreement", "epochs": 4}
    model = rlnli.train(corpus, model="bilstm", out=tmp_path, settings=settings)
    answers = model.predict([f"The owl {word} now" for word in WORDS])
    # The truth has two votes in three, so a model of the votes would give it about 0.67.
    assert min(a.probabilities[word] for a, word in zip(answers, WORDS, strict=True)) > 0.8
    dev = RunFolder(tmp_path).results().dev  # Guessers outvote the truth on some rows.
    assert dev["consensus"] > 0.85 and RunFolder(tmp_path).record().settled["select"] == "consensus"
    renamed = rlnli.prepare(votes(careful=("al", "bo", "cy")), dev=votes(30, seed=1), labels=WORDS)
    with pytest.raises(rlnli.InputError, match="other annotators"):
        rlnli.train(renamed, out=tmp_path, resume=True)


def test_leaving_people_out_is_training_on_a_corpus_without_them(cli, tmp_path):
    out = ("gus", "gil")
    parts = [votes(30), votes(12, seed=1)]
    rlnli.prepare(parts[0], dev=parts[1], out=tmp_path / "all")
    kept = [[row for row in part if row["annotator"] not in out] for part in parts]
    rlnli.prepare(kept[0], dev=kept[1], out=tmp_path / "rest")
    common = ["--model", "bilstm", *(f"{key}={value}" for key, value in TINY.items())]
    flags = ["--ignore-annotator", "Gus", "--ignore-annotator", "gil"]
    cli("train", tmp_path / "all", "--out", tmp_path / "a", *common, *flags)
    cli("train", tmp_path / "rest", "--out", tmp_path / "b", *common)
    a, b = (RunFolder(tmp_path / name) for name in "ab")
    assert a.results().dev == b.results().dev
    assert "gil" not in (a.model / "README.md").read_text()
    for names, message in [("gus,gyu", "Did you mean"), ("ann,bo,cy,gus,gil,guy", "Without those")]:
        with pytest.raises(rlnli.InputError, match=message):
            settings = {"objective.ignore_annotators": names}
            rlnli.train(tmp_path / "all", model="bilstm", out=tmp_path / "c", settings=settings)
