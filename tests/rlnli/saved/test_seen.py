import shutil

import pytest
from datasets import load_from_disk

import rlnli
from rlnli.corpus.storage import open_corpus
from rlnli.data.records import pair_table
from rlnli.saved.seen import SEEN_FILE, as_seen, pair_digests, read_seen, was_seen, write_seen
from tests.helpers import ROOT, TINY, toy_pairs, write_pairs

BRIEF = TINY | {"max_steps": 1}


def trained_on(run, rows):
    digests = pair_digests(pair_table([(row["text_a"], row["text_b"]) for row in rows]))
    return was_seen(read_seen(run), "train", digests).tolist()


def test_a_record_of_version_1_answers_alone_and_when_inherited(tmp_path):
    earlier = ROOT / "tests/stored/v4/grid/runs/esim/seed-0"
    rows = list(open_corpus(ROOT / "tests/stored/v4/corpus")["train"])
    assert all(trained_on(earlier, rows))
    new = as_seen("train", pair_digests(pair_table([("It is -5.", "Café")])))
    write_seen(tmp_path, [read_seen(earlier), new])
    assert all(trained_on(tmp_path, rows))
    asked = [{"text_a": text, "text_b": "cafe\u0301"} for text in ("it is -5 .", "It is 5.")]
    assert trained_on(tmp_path, asked) == [True, False]


def test_the_record_follows_a_teacher_into_its_student_but_not_its_model(cli, esim_run, tmp_path):
    pairs = write_pairs(tmp_path / "a.jsonl", toy_pairs(12, seed=7))
    cli("prepare", "--train", pairs, "--out", tmp_path / "plain")
    cli("teach", tmp_path / "plain", "--teacher", esim_run / "model", "--out", tmp_path / "taught")
    train = load_from_disk(tmp_path / "taught")["train"].shuffle(seed=0)
    rlnli.train(train, model="esim", out=tmp_path / "run", settings=BRIEF)
    assert all(trained_on(tmp_path / "run", toy_pairs(96)))
    assert not any(trained_on(tmp_path / "run", toy_pairs(9, seed=8)))
    assert not list((tmp_path / "run/model").rglob(SEEN_FILE))


@pytest.mark.parametrize(
    ("model", "key"), [("transformer", "model.backbone"), ("esim", "embedder.contextual")]
)
def test_the_record_follows_a_run_that_is_a_backbone(tiny_bert, esim_run, tmp_path, model, key):
    backbone = shutil.copytree(tiny_bert, tmp_path / "source/model")
    shutil.copy(esim_run / SEEN_FILE, tmp_path / "source")
    settings = {key: str(backbone), "max_steps": 1, "precision": "fp32"}
    rlnli.train(toy_pairs(12, seed=7), model=model, out=tmp_path / "run", settings=settings)
    assert all(trained_on(tmp_path / "run", toy_pairs(96)))


def test_a_flipped_bit_is_never_read_as_another_record(tmp_path):
    write_seen(tmp_path, [as_seen("train", pair_digests(pair_table([("A dog", "A cat")])))])
    whole = (tmp_path / SEEN_FILE).read_bytes()
    for at in range(len(whole)):
        (tmp_path / SEEN_FILE).write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        with pytest.raises(rlnli.InputError, match="is damaged"):
            read_seen(tmp_path)
