"""Ordered scales, from the rows to the scores."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch

import rlnli
from rlnli import InputError
from rlnli.data.targets import training_targets
from rlnli.objectives.pair import pair_loss
from rlnli.settings import ObjectiveSettings
from tests.helpers import FITTING, TINY, write_jsonl

SCORES = {"awful": -2.0, "poor": -0.7, "fair": 0.4, "great": 1.9}
ORDER_SCORES = ("wasserstein", "mae", "pearson", "spearman")


def rows(cells, column="label"):
    return [{"s1": f"p{n}", "s2": "h", column: cell} for n, cell in enumerate(cells)]


def rated(n, seed=0):
    words = list(SCORES) * (n // 4)
    return [
        {"id": f"r{at}", "s1": f"Film {seed}x{at}", "s2": f"It is {word}", "score": SCORES[word]}
        for at, word in enumerate(words)
    ]


@pytest.mark.parametrize(
    ("cells", "keywords", "labels"),
    [
        ([2, -1, "\u22122"], {}, "-2 -1 0 1 2"),
        ([10, 8], {}, "8 9 10"),
        ([1.2, "4,5", 3], {}, "1 2 3 4 5"),
        ([0.03, 0.95], {}, "0 0.2 0.4 0.6 0.8 1"),
        ([3, 50, 100], {}, " ".join(map(str, range(0, 101, 5)))),
        (np.linspace(1, 5, 1200), {}, "1 2 3 4 5"),
        ([1, 2, 3, 99], {"ignore_label": [99]}, "1 2 3"),
        ([1, 2.5], {"labels": [3, 2, 1]}, "1 2 3"),
        (["high", "low"], {"labels": ["low", "mid", "high"]}, "low mid high"),
    ],
)
def test_the_points_span_the_ratings(cells, keywords, labels):
    assert rlnli.prepare(rows(cells), scale="ordinal", **keywords).labels == labels.split()


@pytest.mark.parametrize(
    ("cells", "keywords", "message"),
    [
        ([1, 2, "good"], {}, "row 3: a rating is one number, not 'good'.*labels="),
        ([1, 2, "inf"], {}, "row 3: a rating is one number"),
        ([1, 2, 5, 55], {}, "row 4: 55 lies far from"),
        ([1, 2, 3, 5, 160, 180], {}, "row 5: 160 lies far from"),
        (["1,5", "2"], {"votes": ["label"]}, "could be one rating or two votes"),
        ([1, 2, 5, 99], {}, "row 4: 99 lies apart.*ignore_label="),
        ([1, 2, 5, -1], {}, "row 4: -1 lies apart"),
        ([2, 2], {}, "two different ratings"),
        ([1, 3.5], {"labels": [1, 2, 3]}, "row 2: unknown label '3.5'"),
        ([0, 1], {"task": "ranking"}, "ranking.*takes no scale"),
        ([0, 1], {"scale": "likert"}, "takes ordinal or nominal"),
        ([1, 3.5], {"scale": None}, "row 2: '3.5' is a score.*scale='ordinal'"),
    ],
)
def test_what_is_no_scale_is_refused(cells, keywords, message):
    with pytest.raises(InputError, match=message):
        rlnli.prepare(rows(cells), **{"scale": "ordinal"} | keywords)


def test_whole_numbers_without_a_scale_lead_to_one(caplog):
    rlnli.prepare(rows([1, 2, 3]), scale="nominal")
    assert "scale='ordinal'" not in caplog.text
    rlnli.prepare(rows([1, 2, 3]))
    assert "scale='ordinal'" in caplog.text


def test_votes_on_a_scale_elect_a_label_and_fractions_are_the_target():
    cells = [{"ann": 1, "bo": 4, "cy": 5}, {"ann": 2.25, "bo": 2}]
    train = rlnli.prepare(rows(cells, "said"), votes=["said"], scale="ordinal")["train"]
    assert list(train["label"]) == [3, 1] and train[1]["votes"] == [0, 2, 0, 0, 0]
    assert train[1]["annotator_votes"] == [{"annotator": w, "label": 1} for w in ("ann", "bo")]
    targets = training_targets(train.data.table, ObjectiveSettings(target="votes"), seed=0)
    assert targets.shares[1].tolist() == [0, 0.875, 0.125, 0, 0]


@pytest.mark.parametrize(
    ("cells", "keywords"),
    [
        ({"annotator": "ann", "label": ["sport", "art"]}, {"annotator": "annotator"}),
        ({"label": ["sport", "art"]}, {}),
        ({"said": {"ann": ["sport", "art"], "bo": ["art"]}}, {"votes": ["said"]}),
        ({"said": [["sport", "art"], ["art"]]}, {"votes": ["said"]}),
        ({"ann": ["sport", "art"], "bo": ["art"]}, {"votes": ["ann", "bo"]}),
        ({"ann": "sport;art", "bo": "art"}, {"votes": ["ann", "bo"]}),
        ({"rater1": "['sport', 'art']", "rater2": "['art']"}, {}),
    ],
)
def test_a_set_of_tags_is_refused(cells, keywords):
    with pytest.raises(InputError, match=r"row 1.*[Ss]ets of tags are not supported"):
        rlnli.prepare([row | cells for row in rows([0, 0], "note")], **keywords)


def test_columns_that_hold_rounds_of_votes_are_no_tags():
    rounds = {"first": ["yes", "no"], "second": ["yes", "yes"]}
    corpus = rlnli.prepare([row | rounds for row in rows([0, 0], "note")], votes=list(rounds))
    assert corpus["train"][0]["votes"] == [1, 3]


def test_a_near_miss_costs_less_than_a_far_one_only_on_a_scale():
    def loss(given, **keywords):
        target = {"gold": torch.tensor([0]), "vote_shares": torch.tensor([[1.0, 0, 0]])}
        settings = ObjectiveSettings(order_weight=2)
        found = pair_loss(torch.tensor([given]).log(), **target, settings=settings, **keywords)
        return found.to_minimise.item()

    near, far = [0.5, 0.4, 0.1], [0.5, 0.1, 0.4]
    assert loss(near) == loss(far)
    assert loss(near, ordered=True) == pytest.approx(loss(near) + 0.5**2 + 0.1**2)
    assert loss(far, ordered=True) == pytest.approx(loss(far) + 0.5**2 + 0.4**2)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("scale")
    splits = {"train": rated(48), "dev": rated(8, 1), "test": rated(8, 2)}
    corpus = rlnli.prepare(splits, scale="ordinal", out=out / "corpus")
    rlnli.train(corpus, model="esim", out=out / "run", settings=TINY | FITTING | {"epochs": 8})
    write_jsonl(out / "test.jsonl", splits["test"])
    return out


def test_a_run_learns_the_exact_scores_and_keeps_its_best_epoch(folder):
    model = rlnli.load(folder / "run")
    means = np.array([answer.expected for answer in model.predict(rated(8, 2))])
    scores = rlnli.evaluate(model, folder / "corpus")
    assert scores["mae"] == pytest.approx(np.abs(means - [*SCORES.values()] * 2).mean())
    assert scores["mae"] < 0.25 and scores["pearson"] > 0.98 and scores["beats_prior"]
    assert scores["prior"]["mae"] == pytest.approx(1.25) and scores["prior"]["spearman"] == 0
    metrics = json.loads((folder / "run/metrics.json").read_text())
    assert metrics["dev"]["wasserstein"] == min(one["wasserstein"] for one in metrics["epochs"])
    ranked = model.rank("Film", ["It is poor", "It is great", "It is awful"])
    assert [one.index for one in ranked] == [1, 0, 2]


def test_every_way_to_score_gives_the_same_figures(cli, folder, tmp_path):
    run, file, said = folder / "run", folder / "test.jsonl", tmp_path / "said.jsonl"
    said.write_text(cli("predict", run, file).out)
    for line in map(json.loads, said.read_text().splitlines()):
        mean = sum(float(point) * share for point, share in line["probabilities"].items())
        assert line["expected"] == pytest.approx(mean)
    cli("ensemble", run, shutil.copytree(run, tmp_path / "twin"), "--out", tmp_path / "both")
    cli("export", run, "--out", tmp_path / "export")
    found = []
    for model in (run, said, tmp_path / "both", tmp_path / "export"):
        for data in (folder / "corpus", file):
            scores = json.loads(cli("evaluate", model, data, "--json").out)
            found.append([scores[name] for name in ("wasserstein", "mae", "pearson")])
    assert np.array(found) == pytest.approx(np.array([found[0]] * 8), abs=1e-4)


def test_a_regression_models_scores_are_compared_exactly(caplog):
    said = pd.DataFrame({"prediction": [1.25, 2.5, 5.5]})
    scores = rlnli.evaluate(said, rows([1.5, 3.25, 5]), scale="ordinal")
    assert scores["mae"] == pytest.approx(1 / 3) and scores["spearman"] == pytest.approx(1)
    assert "wasserstein" not in scores and "1 predictions lie beyond" in caplog.text


def test_a_model_of_classes_has_no_order_to_be_scored_in(esim_run):
    model = rlnli.load(esim_run)
    assert "expected" not in model.line(model.predict([("a", "b")])[0])
    with pytest.raises(InputError, match="needs labels that are numbers"):
        rlnli.evaluate(model, rows(["neutral"]), scale="ordinal")


def test_single_texts_are_rated_in_words_and_taught(cli, tmp_path):
    words = ["low", "mid", "high"]
    data = [{"text": f"It is {words[n % 3]} {n}", "label": words[n % 3]} for n in range(24)]
    corpus = rlnli.prepare(data, labels=words, scale="ordinal", out=tmp_path / "corpus")
    model = rlnli.train(corpus, model="bilstm", out=tmp_path / "run", settings=TINY | {"epochs": 1})
    (answer,) = model.predict(["It is high"])
    assert answer.expected == pytest.approx(np.dot([*answer.probabilities.values()], [1, 2, 3]))
    cli("teach", tmp_path / "corpus", "--teacher", tmp_path / "run", "--out", tmp_path / "taught")
    assert set(ORDER_SCORES) <= set(rlnli.evaluate(model, tmp_path / "taught", split="train"))
