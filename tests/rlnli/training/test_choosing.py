import json
import sys

import pyarrow as pa
import pytest

import rlnli
from rlnli.data.languages import why_not_english
from rlnli.errors import InputError
from rlnli.saved.run_folder import RunFolder
from rlnli.settings import OptimizerSettings
from rlnli.tasks.splits import Splits
from rlnli.training import choosing
from rlnli.training.updater import learning_rate
from tests.helpers import LABELS, TINY, toy_pairs

ENGLISH = "The owl was hunting in the barn when we came home with our dog."
GERMAN = "Die Eule jagte in der Scheune, als wir mit unserem Hund nach Hause kamen."


@pytest.fixture
def hub(monkeypatch):
    """It has every model but those that a test adds to the list."""
    lacking = []

    def download(name, _):
        if any(part in name for part in lacking):
            raise OSError("no route to the hub")

    monkeypatch.setattr(choosing, "hf_hub_download", download)
    return lacking


def chosen(task, text=ENGLISH, rows=10_000, device="cpu", given=None, labels=LABELS):
    names = ["text"] if task == "classification" else ["text_a", "text_b"]
    columns = {name: [text] * rows for name in names}
    table = pa.table(columns | {"label": [0] * rows, "votes": [[2, 1, 0]] * rows})
    splits = Splits(task, table, table, labels)
    return choosing.choose(splits, given or {}, max_length=256, device=device)


@pytest.mark.parametrize(
    ("text", "is_english"),
    [
        (ENGLISH, True),
        ("how do i top up my card", True),
        (GERMAN, False),
        ("De uil was in de schuur aan het jagen toen wij met onze hond thuiskwamen.", False),
        ("Сова охотилась в сарае.", False),
        ("猫头鹰在谷仓里捕猎", False),
    ],
)
def test_english_is_told_from_other_languages(text, is_english):
    assert (why_not_english([text, "42"]) is None) == is_english


def test_a_quarter_in_another_language_is_enough():
    assert why_not_english([ENGLISH] * 3 + [GERMAN])


@pytest.mark.usefixtures("hub")
@pytest.mark.parametrize(
    ("corpus", "backbone"),
    [
        ({"task": "nli"}, "nli-deberta-v3-xsmall"),
        ({"task": "nli", "rows": 300}, "DeBERTa-v3-base-mnli"),
        ({"task": "nli", "device": "cuda"}, "DeBERTa-v3-base-mnli"),
        ({"task": "ranking"}, "ms-marco"),
        ({"task": "classification"}, "all-MiniLM"),
        ({"task": "classification", "text": GERMAN}, "multilingual"),
        ({"task": "nli", "text": GERMAN, "rows": 300}, "xnli"),
    ],
)
def test_the_backbone_follows_task_language_size_and_device(corpus, backbone):
    choice = chosen(**corpus)
    assert backbone in choice.settings["model.backbone"]
    assert any(backbone in reason for reason in choice.reasons)


@pytest.mark.usefixtures("hub")
def test_what_the_user_gave_is_not_picked():
    choice = chosen("nli", given={"model.backbone": "mine", "objective.reward": "agreement"})
    assert not choice.settings.keys() & {"model.backbone", "objective.target"}
    assert chosen("nli", rows=100_000).settings["epochs"] < choice.settings["epochs"]


@pytest.mark.usefixtures("hub")
@pytest.mark.parametrize(
    ("votes", "gold", "target"),
    [
        ([[2, 1], [1, 1]], [0, -1], "votes"),
        ([[0, 0], [0, 0]], [0, 1], "votes"),
        ([[1, 0], [1, 0]], [0, 1], "gold"),
        ([[2, 1], [2, 1]], [0, 1], "gold"),
        ([[2, 0], [1, 1]], [0, 1], "gold"),
    ],
)
def test_gold_labels_that_overrule_the_votes_or_settle_their_ties_are_kept(votes, gold, target):
    table = pa.table({"text": [ENGLISH] * 2, "label": gold, "votes": votes})
    splits = Splits("classification", table, table, ["a", "b"])
    choice = choosing.choose(splits, {}, max_length=256, device="cpu")
    assert choice.settings["objective.target"] == target
    assert any("target=gold" in reason for reason in choice.reasons) == (target == "gold")


def test_without_the_hub_or_the_extra_there_is_a_way_out(hub, monkeypatch):
    hub.append("base")
    choice = chosen("nli", rows=300)
    assert "xsmall" in choice.settings["model.backbone"]
    assert any("cannot be downloaded" in reason for reason in choice.reasons)
    hub.append("xsmall")
    with pytest.raises(InputError, match=r"(?s)no route to the hub.*FOLDER.*model='dman'"):
        chosen("nli", rows=300)
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(InputError, match=r"(?s)rlnli\[transformers\].*model='bilstm'"):
        chosen("classification", rows=9)


def test_a_default_run_trains_on_ties_says_why_and_resumes_as_it_chose(
    cli, tmp_path, tiny_defaults, monkeypatch
):
    rows = [
        {
            "premise": f"The dog runs {n}.",
            "hypothesis": "The cat",
            "votes": list(("aaa", "bbb")[n % 2]),
        }
        for n in range(24)
    ]
    rows[0]["votes"] = rows[2]["votes"] = ["a", "b"]
    rlnli.prepare(rows, dev=[row | {"hypothesis": "dog"} for row in rows], out=tmp_path / "data")
    train = ("train", tmp_path / "data", "--out", tmp_path / "run")
    assert "and it is tiny" in cli(*train, "max_steps=1").err
    monkeypatch.setattr(choosing, "BACKBONES", {})
    cli(*train, "--resume", "epochs=2")
    metrics = json.loads((tmp_path / "run/metrics.json").read_text())
    assert (metrics["train_rows"], metrics["train_rows_without_gold"]) == (24, 2)
    assert metrics["dev"]["temperature"] != 1 and len(metrics["epochs"]) == 2
    assert "and it is tiny" in (tmp_path / "run/model/README.md").read_text()


def test_a_grid_trains_the_default_and_goes_on(cli, tmp_path, tiny_defaults):
    data = tmp_path / "data"
    rlnli.prepare(toy_pairs(12), dev=toy_pairs(6), out=data)
    grid = ("compare", "--train", data, "--seeds", "1", "--out", tmp_path / "grid", "max_steps=1")
    assert "and it is tiny" in cli(*grid).err
    assert "default" in cli(*grid).out


def test_a_backbone_is_named_once(cli, tmp_path, tiny_bert):
    rlnli.train(toy_pairs(12), out=tmp_path / "a", backbone=tiny_bert, settings={"max_steps": 1})
    assert RunFolder(tmp_path / "a").record().settings["model.backbone"] == str(tiny_bert)
    twice = ("--backbone", "one", "model.backbone=other")
    assert "not both" in cli("train", "data", "--out", tmp_path / "b", *twice, status=2).err


def test_settings_or_a_start_that_need_a_matcher_get_one(tmp_path, esim_run):
    rlnli.train(toy_pairs(), out=tmp_path / "a", settings=TINY | {"max_steps": 1})
    rlnli.train(toy_pairs(), out=tmp_path / "b", init=esim_run, settings={"max_steps": 1})
    assert [RunFolder(tmp_path / run).record().model for run in "ab"] == ["dman", "esim"]


def test_restarts_cool_down_in_each_epoch_and_fall_when_dev_sets_no_record():
    def rate(share, scores):
        settings = OptimizerSettings(lr=2, schedule="restarts")
        return learning_rate(settings, share_done=0.3, dev_scores=scores, share_of_epoch=share)

    assert [rate(share, [0.1, 0.2]) for share in (0, 0.1, 1)] == pytest.approx([0, 2, 0])
    assert rate(0.1, [0.2, 0.1, 0.3]) == pytest.approx(1)
