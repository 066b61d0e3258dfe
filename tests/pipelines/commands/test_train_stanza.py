import json
import re
import shutil

import pytest
from stanza.models.common.pretrain import Pretrain
from stanza.models.pos.trainer import Trainer

from annotators.stanza_models.annotator import StanzaAnnotator
from annotators.stanza_models.training.constituency import bracket_f1, stanza_trees
from annotators.stanza_models.training.pretrain import write_pretrain
from annotators.stanza_models.training.sizes import SIZES
from rlnli.errors import InputError
from tests.stanza_fixtures import write_treebank

SUFFIXES = {"": "conllu", "trees-": "ptb", "entities-": "bio"}


@pytest.fixture
def treebank(tmp_path):
    return write_treebank(tmp_path / "treebank")


def flags(treebank, kinds=SUFFIXES):
    return ["--size=tiny"] + [
        f"--{kind}{split}={treebank}/{split}.{SUFFIXES[kind]}"
        for kind in kinds
        for split in ("train", "dev", "test")
    ]


def steps(number):
    return {"max_steps": number, "eval_interval": number}


def test_scores_are_stored(stanza_folder):
    scores = json.loads((stanza_folder / "training.json").read_text())["test"]
    assert min(scores[name] for name in ("UPOS", "XPOS", "features", "lemma", "UAS", "LAS")) > 0.85
    assert scores["bracket F1"] > 0.5 and scores["entity F1"] > 0.5


def test_a_rerun_trains_only_what_is_unfinished(
    cli, stanza_folder, treebank, tmp_path, monkeypatch
):
    out = shutil.copytree(stanza_folder, tmp_path / "out")
    (out / "en/pos/tiny.pt").unlink()
    kept = {path: path.stat().st_mtime_ns for path in out.glob("en/*/*.pt")}
    monkeypatch.setitem(SIZES["tiny"], "pos", SIZES["tiny"]["pos"] | steps(2))
    save = Trainer.save

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as stopping:
        stopping.setattr(Trainer, "save", save_and_stop)
        stopped = cli("train-stanza", *flags(treebank), "--out", out, status=130)
    assert "same command again" in stopped.err and not (out / "resources.json").exists()
    with pytest.raises(InputError, match="no stanza tagger"):
        StanzaAnnotator(out).checksum("pos")

    output = cli("train-stanza", *flags(treebank), "--out", out)
    assert re.findall(r"Training the (.*)\.", output.err) == ["tagger"]
    assert "LAS 0." in output.out and (out / "resources.json").exists()
    assert kept == {path: path.stat().st_mtime_ns for path in kept}


def test_a_rerun_with_fewer_flags_keeps_the_models_and_scores(
    cli, stanza_folder, treebank, tmp_path
):
    out = shutil.copytree(stanza_folder, tmp_path / "out")
    cli("train-stanza", *flags(treebank, [""])[:-1], "--out", out)
    for name in ("training.json", "resources.json"):
        assert (out / name).read_text() == (stanza_folder / name).read_text()


def test_a_dev_file_without_lemmas_is_refused(cli, treebank, tmp_path):
    dev = treebank / "dev.conllu"
    dev.write_text(re.sub(r"(?m)^(\d+\t\S+)\t\S+", r"\1\t_", dev.read_text()))
    output = cli("train-stanza", *flags(treebank), "--out", tmp_path / "out", status=2)
    assert "--dev has no lemmas" in output.err


def test_a_folder_from_other_inputs_is_refused(cli, stanza_folder, treebank, tmp_path):
    out = shutil.copytree(stanza_folder, tmp_path / "out")
    output = cli("train-stanza", *flags(treebank), "--size=small", "--out", out, status=2)
    assert "other --size" in output.err
    shutil.copy(treebank / "test.ptb", treebank / "train.ptb")
    output = cli("train-stanza", *flags(treebank), "--out", out, status=2)
    assert "other data for the constituency parser" in output.err
    output = cli("train-stanza", *flags(treebank), "--out", treebank, status=2)
    assert "train-stanza did not make it" in output.err


@pytest.mark.parametrize(
    ("flag", "fault"),
    [
        ("--trees-train=train.ptb", "--trees-train and --trees-dev go together"),
        ("--size=tinny", "Did you mean 'tiny'"),
        ("--vectors=absent.txt", "absent.txt does not exist"),
        ("--test=empty.conllu", "empty.conllu holds no sentences"),
        ("--train=train.ptb", "train.ptb, line 1"),
    ],
)
def test_a_mistake_is_found_before_any_training(cli, treebank, monkeypatch, flag, fault):
    monkeypatch.chdir(treebank)
    (treebank / "empty.conllu").touch()
    assert fault in cli("train-stanza", *flags(treebank, [""]), flag, "--out=out", status=2).err
    assert not (treebank / "out").exists()


def test_the_recipe_trains_on_a_treebank_with_only_upos(cli, treebank, tmp_path, monkeypatch):
    for path in treebank.glob("*.conllu"):
        fields = r"^(\d+\t\S+)\t\S+\t(\S+)\t\S+\t\S+"
        path.write_text(re.sub(fields, r"\1\t_\t\2\t_\t_", path.read_text(), flags=re.MULTILINE))
    shorter = {"pos": steps(15), "depparse": steps(2)}
    for name, change in (shorter | {"constituency": {"epochs": 1, "epoch_size": 8}}).items():
        monkeypatch.setitem(SIZES["tiny"], name, SIZES["tiny"][name] | change)
    (tmp_path / "vectors.txt").write_text("the 1 0\ndog 0 1\n")
    inputs = [f"{split}={treebank}/{split}.conllu" for split in ("train", "dev")]
    inputs += [f"trees_{split}={treebank}/{split}.ptb" for split in ("train", "dev")]
    inputs += ["size=tiny", f"vectors={tmp_path}/vectors.txt", "--out", tmp_path / "run"]
    assert "no lemmatiser is trained" in cli("run", "stanza-small", *inputs).err
    found = StanzaAnnotator(tmp_path / "run/stanza").annotate(
        [["A", "dog"]], ["pos", "dep", "tree"]
    )
    assert found["pos"][0][0] == "DET" and found["tree"] == [[2, 2, -1]]
    assert "already done" in cli("run", "stanza-small", *inputs).err
    shutil.copy(treebank / "test.ptb", treebank / "dev.ptb")
    assert "dev.ptb has changed" in cli("run", "stanza-small", *inputs, status=2).err


def test_vectors_are_kept_under_lower_case_words(tmp_path):
    (tmp_path / "vectors.txt").write_text("The 1 1\nthe 2 2\nParis 3 3\nPARIS 4 4\n")
    write_pretrain(tmp_path / "pretrain.pt", ["The"], tmp_path / "vectors.txt")
    pretrain = Pretrain(str(tmp_path / "pretrain.pt"))
    assert pretrain.emb[pretrain.vocab.map(["the", "paris", "owl"]), 0].tolist() == [2, 3, 0]
    with pytest.raises(InputError, match="a vector for no word"):
        write_pretrain(tmp_path / "pretrain.pt", ["owl"], tmp_path / "vectors.txt")


def test_bracket_f1_ignores_the_root_punctuation_and_function_tags():
    gold, moved_stop, flat = stanza_trees(
        [
            "(ROOT (S (NP-SBJ (DT a) (NN b)) (VP (VB c) (NP (-NONE- *))) (. .)))",
            "(ROOT (S (NP (DT a) (NN b)) (VP (VB c) (NN .))))",
            "(ROOT (S (DT a) (NN b) (VB c) (. .)))",
        ]
    )
    assert bracket_f1([gold], [moved_stop]) == 1
    assert bracket_f1([gold], [flat]) == 2 * 1 / (3 + 1)
    assert bracket_f1([gold, gold], [gold, None]) == 2 * 3 / (6 + 3)
