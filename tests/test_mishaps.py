"""Kills, full disks and input past the limits, in real processes."""

import gzip
import itertools
import random
import resource
import shutil
from pathlib import Path

import pytest
import torch
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

import rlnli
from rlnli.corpus.storage import open_corpus
from rlnli.data.records import MAX_LABELS
from rlnli.data.rows.parses import MAX_PARSE_DEPTH
from rlnli.data.tokenizer import MAX_TEXT_CHARACTERS
from rlnli.support.limits import MAX_LINE_CHARACTERS
from tests.helpers import TINY, toy_pairs, write_jsonl, write_pairs
from tests.mishaps import KILLED, run_apart

KEYS = TINY | {"epochs": 5, "checkpoint_every": 1, "log_every": 1, "objective.estimator": "sampled"}
TRAIN = "train corpus --model dman " + " ".join(f"{key}={value}" for key, value in KEYS.items())


@pytest.fixture(autouse=True)
def corpus(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_pairs(Path("pairs.jsonl"), toy_pairs(120))
    cli("prepare", "--train", "pairs.jsonl", "--split", "80/20", "--out", "corpus")


def outcome(run):
    last = torch.load(f"{run}/checkpoints/last.pt", weights_only=True)["weights"]
    events = EventAccumulator(f"{run}/tensorboard", size_guidance={"tensors": 0}).Reload()
    curves = [
        [(event.step, event.tensor_proto) for event in events.Tensors(tag)]
        for tag in ("train/loss", "dev/accuracy")
    ]
    kept = Path(run, "model/weights.safetensors").read_bytes()
    return {name: own.tolist() for name, own in last.items()}, kept, curves


def test_twenty_kills_end_in_the_weights_and_curves_of_an_unbroken_run():
    assert run_apart(f"{TRAIN} --out unbroken").status == 0
    chance = random.Random(0)
    # The first ones fall before and around the writing of the run's record, and the last ones
    # reach the publication of a model.
    limits = [36] * 9 + [110] * 6
    for moment in [*range(2, 12, 2), *(chance.randrange(limit // 3, limit) for limit in limits)]:
        assert run_apart(f"{TRAIN} --out run --resume", kill_at=moment).status == KILLED
        if Path("run/model/model.json").exists():
            assert rlnli.load("run").predict([("A dog", "runs")])
    assert Path("run/model/model.json").exists()
    last = run_apart(f"{TRAIN} --out run --resume")
    assert last.status == 0 and "Resuming after" in last.log
    assert outcome("run") == outcome("unbroken")


@pytest.mark.parametrize("size", [0, 3_000, 30_000])
def test_a_full_disk_is_one_message_and_the_run_resumes(size):
    assert run_apart(f"{TRAIN} --out unbroken max_steps=14").status == 0
    assert run_apart(f"{TRAIN} --out run max_steps=12").status == 0
    before = outcome("run")
    full = run_apart(f"{TRAIN} --out run --resume", limits={resource.RLIMIT_FSIZE: size})
    assert full.status == 1 and "File too large" in full.log, full.log
    assert "Traceback" not in full.log, full.log
    assert outcome("run")[:2] == before[:2]
    assert run_apart(f"{TRAIN} --out run --resume max_steps=14").status == 0
    assert outcome("run") == outcome("unbroken")


def rows(path):
    return {split: own.to_list() for split, own in open_corpus(Path(path)).items()}


def test_a_killed_prepare_leaves_no_half_of_a_corpus_and_its_scratch_goes_next_time():
    command = "prepare --train pairs.jsonl --split 80/20 --out new"
    for moment in itertools.count(1, 3):
        status = run_apart(command, kill_at=moment).status
        if Path("new").exists():
            break
        assert status == KILLED
    assert rows("new") == rows("corpus") and moment > 10
    shutil.rmtree("new")
    assert run_apart(command, limits={resource.RLIMIT_FSIZE: 5000}).status == 1
    assert sorted(own.name for own in Path().iterdir()) == ["corpus", "pairs.jsonl"]


def test_a_corpus_that_is_rewritten_in_place_is_whole_after_any_kill(cli, esim_run):
    cli("teach", "corpus", "--teacher", esim_run, "--out", "taught")
    states = [rows("corpus"), rows("taught")]
    for moment in itertools.count(1):
        assert run_apart(f"teach corpus --teacher {esim_run}", kill_at=moment).status == KILLED
        if states.index(rows("corpus")):
            break
    assert moment > 10


def long_text():
    return [{"premise": "a " * MAX_TEXT_CHARACTERS, "hypothesis": "b", "label": "neutral"}]


def many_labels():
    return [{"premise": "a", "hypothesis": "b", "label": f"c{n}"} for n in range(50 * MAX_LABELS)]


def deep_parse():
    parse = "( a " * 10 * MAX_PARSE_DEPTH + "a" + " )" * 10 * MAX_PARSE_DEPTH
    return [{"premise": "a", "hypothesis": "b", "label": "neutral", "premise_binary_parse": parse}]


def capped(command):
    """Seconds of the CPU, unlike those of the clock, do not depend on what else is running."""
    return run_apart(command, limits={resource.RLIMIT_DATA: 3 * 2**30, resource.RLIMIT_CPU: 20})


@pytest.mark.parametrize(
    ("make", "status", "message"),
    [
        (long_text, 2, "line 1, 'premise': a text of 2,000,000 characters; the limit is"),
        (many_labels, 2, f"line {MAX_LABELS + 1}: over 1,000 different labels"),
        (deep_parse, 0, "line 1: a parse is not used, because it is over 10,000 levels deep"),
    ],
)
def test_rows_past_a_limit_are_named(make, status, message):
    write_jsonl(Path("big.jsonl"), make())
    result = capped("prepare --train big.jsonl --out new")
    assert result.status == status and message in result.log, result.log


def test_an_endless_line_is_refused_before_it_fills_the_memory():
    Path("big.csv.gz").write_bytes(gzip.compress(b"a" * MAX_LINE_CHARACTERS) * 100)
    result = capped("prepare --train big.csv.gz --out new")
    assert result.status == 2 and "bytes unpack to over" in result.log


def test_long_runs_of_one_sign_take_no_quadratic_time_and_their_cuts_are_counted(esim_run):
    texts = [f"x{unit * 100_000}x" for unit in ("a", "a ", ".", '"', "' ", "(", "a.", "-", " ")]
    write_jsonl(Path("big.jsonl"), [{"premise": own, "hypothesis": "b"} for own in texts])
    result = capped(f"predict {esim_run} big.jsonl")
    assert result.status == 0 and "Cut 5 texts to max_length" in result.log, result.log


def test_a_transformer_meets_a_full_disk_with_a_message(cli, tiny_bert):
    command = f"train corpus --model transformer --out run --resume model.backbone={tiny_bert}"
    cli(*command.split(), "max_steps=1")
    limits = {resource.RLIMIT_FSIZE: Path("run/model/model.safetensors").stat().st_size - 1}
    full = run_apart(f"{command} max_steps=1", limits=limits)
    assert full.status == 1 and "File too large" in full.log and "Traceback" not in full.log
    assert rlnli.load("run").predict([("a", "b")]) and not list(Path("run").glob(".*"))


def test_the_working_directory_can_be_the_output(cli, tmp_path, monkeypatch):
    Path("new").mkdir()
    monkeypatch.chdir("new")
    command = "prepare --train ../pairs.jsonl --split 80/20 --out ."
    assert run_apart(command, kill_at=8).status == KILLED
    cli(*command.split())
    assert rows(".") == rows("../corpus") and not list(Path().glob(".*"))
