"""New rows for a teacher, and the recipe that distils."""

import json
import random

import numpy as np
import pytest
from scipy.stats import entropy

import rlnli
from pipelines.annotating.new_rows import RowMaker
from pipelines.recipes.recipe import BUILT_IN
from rlnli.corpus.storage import open_corpus
from rlnli.data.sameness import comparable
from tests.helpers import LABELS, make_splits, toy_pairs, write_pairs


def pairs_of(rows):
    return list(zip(rows["text_a"], rows["text_b"], strict=True))


def new_rows(path):
    train = open_corpus(path)["train"]
    return train.select(np.flatnonzero(np.array(train["label"]) == -1))


def test_new_rows_repeat_no_row_and_leak_no_other_split(cli, tmp_path):
    """With so few texts, most new pairs would be ones that some split has."""
    texts = [f"The {one} sees a {other}" for one in ("owl", "fox", "cat") for other in "xyz"]
    chance = random.Random(0)
    rows = [
        {"text_a": a, "text_b": b, "label": chance.choice(LABELS)} for a in texts for b in texts
    ]
    held_out = [*rows[:9], *rows[9::4]]
    train = [row for row in rows if row not in held_out][::2]
    corpus = rlnli.prepare(train, dev=held_out[::2], test=held_out[1::2], out=tmp_path / "corpus")
    for name in ("one", "again"):
        output = cli("augment", tmp_path / "corpus", "--out", tmp_path / name, "--count", 500)
    assert "gave only" in output.err
    more, new = open_corpus(tmp_path / "one"), pairs_of(new_rows(tmp_path / "one"))
    assert new == pairs_of(new_rows(tmp_path / "again"))
    keys = {tuple(map(comparable, pair)) for pair in [*new, *pairs_of(corpus["train"])]}
    assert len(keys) == len(more["train"]) > len(train)
    for pair in (*pairs_of(corpus["dev"]), *pairs_of(corpus["test"])):
        assert pair not in new and pair[::-1] not in new
    assert not any(texts[0] in pair for pair in new)
    for split, before in corpus.items():
        assert more[split][: len(before)] == before[:]


def test_without_a_dev_split_it_first_takes_the_one_that_training_would(cli, tmp_path):
    rlnli.prepare(toy_pairs(), out=tmp_path / "corpus")
    cli("augment", tmp_path / "corpus", "--out", tmp_path / "more")
    dev = open_corpus(tmp_path / "more")["dev"]
    assert dev["text_a"] == make_splits(toy_pairs(), None).dev["text_a"].to_pylist()
    only_in_dev = {text.split()[-1] for text in dev["text_a"]}
    made = {
        word for pair in pairs_of(new_rows(tmp_path / "more")) for word in " ".join(pair).split()
    }
    assert made and not made & only_in_dev


def test_the_rows_that_a_student_is_least_sure_of_are_kept(cli, esim_run, tmp_path):
    rlnli.prepare(toy_pairs(), dev=toy_pairs(3, 1), out=tmp_path / "corpus")
    augment = ["augment", tmp_path / "corpus", "--out"]
    cli(*augment, tmp_path / "all", "--count", 60)
    cli(*augment, tmp_path / "hard", "--count", 20, "--hard-for", esim_run)
    every, hard = (pairs_of(new_rows(tmp_path / name)) for name in ("all", "hard"))
    answers = rlnli.load(esim_run).predict(every)
    doubts = np.array([entropy([*answer.probabilities.values()]) for answer in answers])
    kept = np.array([pair in hard for pair in every])
    assert kept.sum() == 20
    assert np.median(doubts[kept]) > np.percentile(doubts[~kept], 90)


def test_single_texts_give_new_single_texts(cli, esim_run, tmp_path):
    rows = [{"text": row["text_a"], "label": LABELS[row["label"]]} for row in toy_pairs()]
    rlnli.prepare(rows, text="text", split="80/20", out=tmp_path / "corpus")
    augment = ["augment", tmp_path / "corpus", "--out", tmp_path / "more", "--count", 20]
    assert "the model reads pairs" in cli(*augment, "--hard-for", esim_run, status=2).err
    cli(*augment)
    assert len(set(new_rows(tmp_path / "more")["text"]) - {row["text"] for row in rows}) == 20


def test_a_neighbour_shares_a_rows_rare_words():
    rows = [(f"the kind{n // 20} is near", f"a thing{n}") for n in range(100)]
    neighbours = RowMaker(rows, seed=0).neighbours()
    for row, other in (next(neighbours) for _ in range(200)):
        assert row != other and row // 20 == other // 20


def test_the_recipe_distil_teaches_a_student_and_scores_its_export(cli, esim_run, tmp_path):
    files = [
        f"{split}={write_pairs(tmp_path / f'{split}.jsonl', toy_pairs(12, seed))}"
        for seed, split in enumerate(("train", "dev", "test"), start=2)
    ]
    (tmp_path / "vectors.txt").write_text("dog 1 0\nmoves 0 1\n")
    inputs = [f"prose={BUILT_IN / 'sample' / 'prose'}", f"vectors={tmp_path / 'vectors.txt'}"]
    small = ["model.hidden=4", "epochs=1", "more.count=20", "markers.workers=1"]
    out = tmp_path / "out"
    cli("run", "distil", "--out", out, f"teacher={esim_run}", *files, *inputs, *small)
    metrics = json.loads((out / "student" / "metrics.json").read_text())
    assert (metrics["train_rows"], metrics["train_rows_model_labelled_only"]) == (32, 20)
    assert sum(name.startswith("mined:") for name in new_rows(out / "taught")["id"]) == 2
    scores, rounded = (
        json.loads((out / f"{n}.json").read_text()) for n in ("scores", "export_scores")
    )
    assert scores["n"] == 12
    assert rounded["kl"] == pytest.approx(scores["kl"], abs=0.05)
    assert "taught already" in cli("augment", out / "taught", "--out", out / "x", status=2).err
