"""--init. A learning rate of almost nothing shows the weights that a run starts from."""

import shutil

import pytest
import torch
from datasets import ClassLabel
from safetensors.torch import load_file, save_file

import rlnli
from rlnli import InputError
from rlnli.models import MODELS
from rlnli.saved.models import load_model
from tests.helpers import LABELS, TINY, toy_pairs

PAIRS = [("The dog runs.", "A cat moves"), ("The big owl", "")]
STILL = {"optimizer.lr": 1e-30, "max_steps": 1, "precision": "fp32"}


def train(out, model="esim", data=None, **more):
    data = data or toy_pairs()
    return rlnli.train(data, dev=data, model=model, out=out, **more)


def with_new_words():
    return toy_pairs().map(lambda row: {"text_a": "aardvark ça " + row["text_a"]})


def vector_file(path, **vectors):
    path.write_text("".join(f"{word} {values}\n" for word, values in vectors.items()))
    return path


@pytest.mark.parametrize("name", [*MODELS, "him"])
def test_a_model_starts_where_its_source_ended_whatever_the_labels_order(name, tmp_path):
    settings = TINY | {"epochs": 1, "embedder.characters": name != "marker"}
    source = train(tmp_path / "source", name, settings=settings)
    data = with_new_words().remove_columns("votes").map(lambda row: {"label": 2 - row["label"]})
    data = data.cast_column("label", ClassLabel(names=["x", "y", "z"]))
    data.info.features["label"] = ClassLabel(names=LABELS[::-1])
    started = train(tmp_path / "run", name, data, init=tmp_path / "source", settings=STILL)
    assert started.labels == LABELS[::-1]
    for old, new in zip(source.predict(PAIRS), started.predict(PAIRS), strict=True):
        assert new.probabilities == pytest.approx(old.probabilities, abs=1e-6)


def test_only_labels_of_the_same_name_keep_their_weights(esim_run, tmp_path):
    data = toy_pairs().remove_columns(["votes", "label"])
    data = data.add_column("label", ["neutral", "other"] * 24)
    train(tmp_path, data=data, init=esim_run, settings=STILL)
    old, new = (load_model(run)[1].classify.weight for run in (esim_run, tmp_path))
    assert len(new) == 2 and torch.equal(new[0], old[1])
    assert not any(torch.equal(new[1], row) for row in old)


def test_new_words_take_the_files_vectors_and_old_ones_keep_theirs(tmp_path):
    first = vector_file(tmp_path / "first.txt", dog="1 0", runs="0 1")
    train(tmp_path / "source", settings=TINY | {"vectors": first, "embedder.characters": True})
    second = vector_file(tmp_path / "second.txt", aardvark="3 4", dog="2 0")
    start = {"data": with_new_words(), "init": tmp_path / "source"}
    train(tmp_path / "run", **start, settings=STILL | {"vectors": second})
    blueprint, network = load_model(tmp_path / "run")
    assert blueprint.vocabulary.words == ["dog", "runs", "aardvark"]
    assert network.embedder.words.table[-3:].tolist() == [[1, 0], [0, 1], [3, 4]]
    assert blueprint.vocabulary.characters[-1] == "ç"
    for values in ("-1 0", "1 0 0"):
        other = vector_file(tmp_path / "other.txt", dog=values)
        with pytest.raises(InputError, match="other vectors"):
            train(tmp_path / "refused", **start, settings={"vectors": other})


def test_without_a_file_a_trained_table_gives_new_words_rows_of_their_own(esim_run, tmp_path):
    train(tmp_path, data=with_new_words(), init=esim_run, settings=STILL)
    (old, source), (new, started) = load_model(esim_run), load_model(tmp_path)
    assert "aardvark" in new.vocabulary.words and "aardvark" not in old.vocabulary.words
    assert torch.equal(
        started.embedder.words.table[new.vocabulary.word_row("aardvark")],
        source.embedder.words.table[old.vocabulary.word_row("aardvark")],
    )


def test_it_keeps_its_sources_encoder_resumes_and_then_needs_no_source(encoder_run, tmp_path):
    source = tmp_path / "source"
    train(source, "san", encoder=encoder_run, settings=TINY)
    start = {"model": "san", "init": source}
    settings = {"epochs": 2, "batch_size": 8, "precision": "fp32"}
    unbroken = train(tmp_path / "unbroken", **start, settings=settings)
    train(tmp_path / "paused", **start, settings=settings | {"max_steps": 3})
    train(tmp_path / "paused", "san", resume=True)
    shutil.rmtree(source)
    assert rlnli.load(tmp_path / "paused").predict(PAIRS) == unbroken.predict(PAIRS)
    assert load_model(tmp_path / "paused")[0].encoder.name == "marker"
    assert str(tmp_path) not in (tmp_path / "paused/model/README.md").read_text()


def test_the_settings_that_trained_the_source_can_be_given_again(tiny_bert, tmp_path):
    settings = TINY | {"model.batch_norm": "auto", "embedder.pos": "auto", "max_steps": 1}
    settings["embedder.contextual"] = tiny_bert
    train(tmp_path / "source", "drcn", settings=settings | {"max_length": 300})
    train(tmp_path / "run", "drcn", init=tmp_path / "source", settings=settings)
    blueprint, _ = load_model(tmp_path / "run")
    assert (blueprint.model.batch_norm, blueprint.max_length) == (True, 300)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"model": "cafe"}, "needs one cafe model, and .* holds esim"),
        ({"settings": {"model.hidden": 3}}, "model.hidden cannot change"),
        ({"settings": {"embedder.pos": True}}, "embedder.pos cannot change"),
        ({"encoder": "any"}, "takes no encoder="),
        ({"init": "missing"}, "missing does not exist"),
    ],
)
def test_what_does_not_fit_the_source_is_refused(esim_run, tmp_path, more, message):
    with pytest.raises(InputError, match=message):
        train(tmp_path / "run", **{"init": esim_run} | more)
    assert not (tmp_path / "run").exists()


def test_a_contextual_encoder_is_told_by_its_content_not_by_its_name(tiny_bert, tmp_path):
    settings = TINY | {"max_steps": 1, "embedder.contextual": tiny_bert}
    train(tmp_path / "source", settings=settings)
    renamed = shutil.copytree(tiny_bert, tmp_path / "renamed")
    start = {"init": tmp_path / "source"}
    train(tmp_path / "run", **start, settings=settings | {"embedder.contextual": renamed})
    namesake = shutil.copytree(tiny_bert, tmp_path / tiny_bert.name)
    weights = load_file(namesake / "model.safetensors")
    save_file({name: own + 1 for name, own in weights.items()}, namesake / "model.safetensors")
    with pytest.raises(InputError, match="contextual cannot change"):
        train(tmp_path / "other", **start, settings=settings | {"embedder.contextual": namesake})
