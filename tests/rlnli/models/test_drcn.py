import json

import pytest
import torch
from safetensors.torch import load_file
from torch import nn

import rlnli
from rlnli.layers.attention import cosines
from rlnli.models.drcn import Drcn, DrcnSettings, Stack
from rlnli.objectives.pair import Loss, with_terms
from rlnli.settings import ObjectiveSettings
from tests.helpers import TINY, batch_of, build_model, toy_pairs

PAIRS = [("The dog runs", "A cat"), ("The big big owl runs now", "A fox hunts now")]
STEADY = {"model.dropout": 0, "model.word_dropout": 0}


@pytest.fixture
def vectors(tmp_path):
    path = tmp_path / "vectors.txt"
    path.write_text("".join(f"{word}{' 0.5' * 300}\n" for word in ("dog", "runs")))
    return path


def as_the_paper_counts(network):
    """Leave out the embedder and batch norm, and count one bias per gate."""
    norms = [name for name, own in network.named_modules() if isinstance(own, nn.BatchNorm1d)]
    return sum(
        parameter.numel()
        for name, parameter in network.named_parameters()
        if not name.startswith(("embedder", *norms)) and "bias_hh" not in name
    )


@pytest.mark.parametrize(
    ("autoencoders", "inputs", "count"),
    [(True, [633, 1033, 1433, 200, 600], 6_664_636), (False, range(633, 2633, 400), 20_306_003)],
)
def test_the_paper_preset_has_the_papers_widths_and_size(vectors, autoencoders, inputs, count):
    settings = {"vectors": str(vectors), "model.autoencoders": autoencoders}
    _, network = build_model("drcn", settings, preset="paper")
    assert [lstm.left_to_right.input_size for lstm in network.read] == list(inputs)
    assert [own.in_features for own in network.encode.values()] == [1833, 1000] * autoencoders
    assert as_the_paper_counts(network) == count


def test_without_autoencoders_the_embeddings_reach_the_top():
    blueprint, network = build_model("drcn", {"model.autoencoders": False})
    a, b = network.embedder.pair(batch_of(blueprint, PAIRS))
    assert torch.equal(network.states(a, b)[0][..., -network.embedder.width :], a.tokens)


@pytest.mark.parametrize(
    ("recurrent", "attentive", "embeddings", "expected"),
    [
        ("dense", "dense", True, [3, 30, 2, 20, 1, 10, 7]),
        ("dense", "off", True, [3, 30, 2, 1, 7]),
        ("off", "dense", True, [3, 30, 20, 10, 7]),
        ("residual", "residual", True, [6, 60, 7]),
        ("residual", "residual", False, [6, 60]),
        ("off", "off", False, [3, 30]),
    ],
)
def test_each_stream_is_carried_as_its_switch_says(recurrent, attentive, embeddings, expected):
    settings = DrcnSettings(
        carry_recurrent=recurrent, carry_attentive=attentive, carry_embeddings=embeddings
    )
    stack = Stack(torch.tensor([7]), settings)
    for layer in (1, 2, 3):
        stack.add(torch.tensor([layer]), torch.tensor([10 * layer]))
    assert stack.features.tolist() == expected


def test_training_changes_one_word_table_and_not_the_other(vectors, tmp_path):
    settings = TINY | {"vectors": vectors, "model.head_width": 8, "max_steps": 2}
    rlnli.train(toy_pairs(), model="drcn", preset="paper", out=tmp_path / "run", settings=settings)
    weights = load_file(tmp_path / "run/model/weights.safetensors")
    assert (weights["embedder.fixed_words.table"][-2:] == 0.5).all()
    assert (weights["embedder.words.table"][-1] != 0.5).any()


def test_reconstruction_is_the_mean_over_real_tokens_and_decoders_leave_the_logits_alone():
    blueprint, network = build_model("drcn", STEADY)
    seen = []
    network.encode["3"].register_forward_hook(lambda _, x, z: seen.append((x[0], z.relu())))
    for pair in PAIRS:
        network(batch_of(blueprint, [pair]))
    errors = torch.cat([(network.decode["3"](z) - x).flatten() for x, z in seen])
    before = network.train().output(batch_of(blueprint, PAIRS))
    torch.testing.assert_close(before.terms["reconstruction"], errors.square().mean())
    nn.init.ones_(network.decode["3"].weight)
    after = network.output(batch_of(blueprint, PAIRS))
    assert torch.equal(after.log_probabilities, before.log_probabilities)
    assert after.terms["reconstruction"] > before.terms["reconstruction"]


def test_the_objective_adds_the_weighted_term_and_logs_it_apart():
    loss = Loss(torch.tensor(1.0), {"loss": torch.tensor(2.0)})
    terms = {"reconstruction": torch.tensor(3.0)}
    total = with_terms(loss, terms, ObjectiveSettings(reconstruction_weight=0.5))
    assert (total.to_minimise, total.curves) == (2.5, {"loss": 3.5, "reconstruction": 3})


def test_equal_texts_have_no_difference_and_a_diagonal_of_ones():
    blueprint, network = build_model("drcn")
    p, q = network.states(*network.embedder.pair(batch_of(blueprint, [("A dog runs",) * 2])))
    torch.testing.assert_close(p, q)
    torch.testing.assert_close(cosines(p, q)[0].diagonal(), torch.ones(3))
    assert not cosines(torch.zeros_like(p), q).any()


@pytest.mark.parametrize("attention", [True, False])
def test_only_attention_and_the_embedder_show_a_text_the_other(attention):
    settings = {"model.attention": attention, "embedder.match": False, "embedder.similarity": False}
    blueprint, network = build_model("drcn", settings)
    batch = batch_of(blueprint, [("The dog runs", "A dog"), ("The dog runs", "A fox hunts")])
    p, _ = network.states(*network.embedder.pair(batch))
    assert torch.allclose(p[0], p[1], atol=1e-6) != attention


def test_batch_norm_is_for_directional_tasks():
    settings = DrcnSettings(batch_norm="auto")
    tasks = ("nli", "ranking", "paraphrase")
    assert [Drcn.for_task(settings, task).batch_norm for task in tasks] == [True, True, False]


def test_batch_norm_takes_a_batch_of_one_and_its_statistics_are_kept_and_resumed(tmp_path):
    def train(name, resume=False, **more):
        settings = TINY | {"model.batch_norm": True, "epochs": 3} | more
        data, out = toy_pairs(17), tmp_path / name
        model = rlnli.train(data, dev=data, model="drcn", out=out, settings=settings, resume=resume)
        return model.predict(PAIRS), load_file(out / "model/weights.safetensors")

    unbroken, weights = train("unbroken")
    train("paused", max_steps=2)
    assert train("paused", resume=True)[0] == unbroken
    best_step = json.loads((tmp_path / "unbroken/metrics.json").read_text())["best_step"]
    assert weights["summarise.2.num_batches_tracked"] == best_step * 2 // 3
