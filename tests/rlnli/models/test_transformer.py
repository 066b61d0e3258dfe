import json
import shutil

import numpy as np
import pyarrow as pa
import pytest
import torch
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoTokenizer

import rlnli
from rlnli import InputError
from rlnli.data.records import pair_table
from rlnli.metrics.calibration import tempered
from rlnli.models.backbone import Backbone
from rlnli.saved.calibration import read_calibration
from rlnli.saved.models import load_model
from tests.helpers import LABELS, toy_pairs, write_pairs

PAIRS = [("The dog runs.", "A cat moves"), ("the " * 90, "dog"), ("A kettle", ""), ("", "")]
STILL = {"optimizer.lr": 1e-30, "max_steps": 1, "calibrate": "none"}


def train(out, backbone, data=None, more=None, **settings):
    data = data or toy_pairs()
    settings = {"model.backbone": backbone, "batch_size": 8, "precision": "fp32"} | settings
    return rlnli.train(
        data, dev=data, model="transformer", out=out, settings=settings, **more or {}
    )


def answers(model, pairs=PAIRS):
    return model.probabilities(pair_table(pairs))


def plainly(folder, pairs=PAIRS):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForSequenceClassification.from_pretrained(folder)
    batch = tokenizer(*map(list, zip(*pairs, strict=True)), truncation=True, padding=True)
    with torch.no_grad():
        return model(**batch.convert_to_tensors("pt")).logits.softmax(-1).numpy()


def with_head(source, folder, labels):
    torch.manual_seed(0)
    model = AutoModelForSequenceClassification.from_pretrained(
        source, id2label=dict(enumerate(labels))
    )
    model.save_pretrained(folder)
    AutoTokenizer.from_pretrained(source, model_max_length=32).save_pretrained(folder)
    return folder


def test_it_learns_and_its_folder_alone_opens_here_and_in_plain_transformers(tiny_bert, tmp_path):
    backbone = shutil.copytree(tiny_bert, tmp_path / "backbone")
    torch.manual_seed(0)  # At a width of 8, whether it learns depends on the seed.
    wider = AutoConfig.from_pretrained(backbone, hidden_size=32, initializer_range=0.1)
    AutoModel.from_config(wider).save_pretrained(backbone)
    data = toy_pairs().map(
        lambda row: {"text_a": "the", "text_b": ["dog", "cat", "runs"][row["label"]]}
    )
    model = train(
        tmp_path / "run",
        backbone,
        data,
        epochs=8,
        **{"optimizer.lr": 0.005, "model.tune_words": True},
    )
    assert [own.label for own in model.predict([("the", "dog"), ("the", "runs")])] == LABELS[::2]
    moved = shutil.move(tmp_path / "run" / "model", tmp_path / "moved")
    shutil.rmtree(backbone)
    np.testing.assert_allclose(plainly(moved), answers(model), atol=1e-5)
    alone = [answers(rlnli.load(moved), [pair])[0] for pair in PAIRS]
    np.testing.assert_allclose(alone, answers(model), atol=1e-5)
    assert not [file for file in moved.iterdir() if bytes(tmp_path) in file.read_bytes()]


def test_a_checkpoint_keeps_its_head_by_name(tiny_bert, tmp_path):
    source = with_head(tiny_bert, tmp_path / "nli", ["CONTRADICTION", "entails", "Neutral"])
    expected = plainly(source)
    np.testing.assert_allclose(answers(rlnli.load(f"hf:{source}")), expected, atol=1e-5)
    kept = train(tmp_path / "run", source, **STILL)
    np.testing.assert_allclose(answers(kept), expected[:, [1, 2, 0]], atol=1e-5)
    again = train(tmp_path / "again", source, more={"init": tmp_path / "run"}, **STILL)
    np.testing.assert_allclose(answers(again), answers(kept), atol=1e-6)


def test_numbered_labels_are_not_guessed(tiny_bert, tmp_path, caplog):
    source = with_head(tiny_bert, tmp_path / "nli", [f"LABEL_{n}" for n in range(3)])
    train(tmp_path / "run", source, **STILL)
    assert "0 of the corpus's 3 keep" in caplog.text


def test_a_rerankers_one_logit_becomes_the_log_odds(tiny_bert, tmp_path):
    source = with_head(tiny_bert, tmp_path / "reranker", ["LABEL_0"])
    data = toy_pairs().remove_columns(["label", "votes"]).add_column("label", [0, 1] * 24)
    model = train(tmp_path / "run", source, data, task="ranking", **STILL)
    batch = AutoTokenizer.from_pretrained(source)(*PAIRS[0], return_tensors="pt")
    logit = AutoModelForSequenceClassification.from_pretrained(source)(**batch).logits
    assert answers(model)[0, 1] == pytest.approx(logit.sigmoid().item(), abs=1e-5)


def test_the_longer_text_gives_way_and_special_tokens_stay_text(tiny_bert, tmp_path):
    train(tmp_path, tiny_bert, max_length=13, **STILL)
    blueprint, _ = load_model(tmp_path)
    dogs, cats = [200_000, 3, 50, 2], [200_000, 50, 1, 2]
    texts = {"text_a": ["dog " * n for n in dogs], "text_b": ["cat " * n for n in cats]}
    texts["text_b"][3] += "[SEP]"
    pairs = blueprint.reader().encode(pa.table(texts))
    pieces = map(
        blueprint.backbone.tokenizer.convert_ids_to_tokens,
        pairs.batch(np.arange(4))[0]["input_ids"],
    )
    counts = [[own.count(piece) for piece in ("dog", "cat", "[SEP]")] for own in pieces]
    assert counts == [[5, 5, 2], [3, 7, 2], [9, 1, 2], [2, 2, 2]] and pairs.texts_cut == 3


def test_it_resumes_exactly_and_only_on_the_same_texts(tiny_bert, tmp_path):
    settings = {"objective.reward": "brier", "model.symmetric": True, "model.tune_words": True}
    settings["optimizer.lr"] = 0.01
    unbroken = train(tmp_path / "a", tiny_bert, **settings)
    train(tmp_path / "b", tiny_bert, max_steps=8, **settings)
    spaced = toy_pairs().map(lambda row: {"text_a": row["text_a"].replace(".", " .")})
    with pytest.raises(InputError, match="other data"):
        train(tmp_path / "b", tiny_bert, spaced, {"resume": True})
    resumed = train(tmp_path / "b", tiny_bert, more={"resume": True})
    assert (answers(resumed) == answers(unbroken)).all()
    np.testing.assert_allclose(answers(resumed, [PAIRS[0][::-1]]), answers(resumed)[:1], atol=1e-6)


def test_it_joins_an_ensemble_and_is_inspected(cli, tiny_bert, esim_run, tmp_path):
    model = train(tmp_path / "run", tiny_bert, **STILL)
    cli("ensemble", tmp_path / "run", esim_run, "--out", tmp_path / "both")
    mean = (answers(model) + answers(rlnli.load(esim_run))) / 2
    np.testing.assert_allclose(answers(rlnli.load(tmp_path / "both")), mean, atol=1e-6)
    assert json.loads(cli("inspect", tmp_path / "run", "--json").out)["model"] == "transformer"
    with pytest.raises(InputError, match=r"embedder\.contextual"):
        rlnli.train(toy_pairs(), model="esim", out=tmp_path / "no", encoder=tmp_path / "run")


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"embedder.match": True}, "no embedder key"), ({"max_length": 4}, "5 at least")],
)
def test_what_it_cannot_use_is_refused(tiny_bert, tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        train(tmp_path, tiny_bert, **settings)


def test_a_backbone_without_a_head_cannot_answer(tiny_bert):
    with pytest.raises(InputError, match="has no head"):
        rlnli.load(f"hf:{tiny_bert}")


def test_a_checkpoint_gets_a_temperature_without_training(cli, tiny_bert, tmp_path):
    source = with_head(tiny_bert, tmp_path / "nli", [label.upper() for label in LABELS])
    data = write_pairs(tmp_path / "dev.jsonl", toy_pairs())
    cli("calibrate", f"hf:{source}", data, "--out", tmp_path / "run")
    temperature = read_calibration(tmp_path / "run/model").temperature
    expected = tempered(plainly(source), temperature)
    np.testing.assert_allclose(answers(rlnli.load(tmp_path / "run")), expected, atol=1e-5)
    assert temperature > 1


def test_the_rate_is_lower_for_a_wide_backbone_and_for_a_trained_classifier(tiny_bert, tmp_path):
    classifier = with_head(tiny_bert, tmp_path / "classifier", LABELS)
    for number, (backbone, rate) in enumerate([(tiny_bert, 1e-4), (classifier, 5e-5)]):
        train(tmp_path / str(number), backbone, max_steps=1, **{"optimizer.schedule": "constant"})
        state = torch.load(tmp_path / f"{number}/checkpoints/last.pt", weights_only=True)
        assert state["updater"]["optimizers"][0]["param_groups"][0]["lr"] == rate
    wide = Backbone.open(str(classifier))
    wide.model.config.hidden_size = 768
    assert wide.usual_rate == 1.5e-5
    with pytest.raises(InputError, match="esim needs a number"):
        rlnli.train(
            toy_pairs(), model="esim", out=tmp_path / "e", settings={"optimizer.lr": "auto"}
        )
