"""The trainings of test_processes.py. Run by torchrun, this does them all in each process."""

import json
import os
import signal
import sys
from pathlib import Path
from unittest.mock import patch

import rlnli
from annotators import cache
from pipelines.annotating import mining
from pipelines.cli import main
from rlnli.data.records import text_table
from rlnli.tasks import inference
from rlnli.tasks.pairs.training import PairClassification
from rlnli.training.curves import Curves
from tests.helpers import ROOT, TINY, TINY_LABELLER, toy_pairs, toy_roles
from tests.ranking_helpers import toy_candidates
from tests.span_helpers import toy_questions

PROSE = ROOT / "pipelines/recipes/sample/prose"
# Plain SGD shows a wrong weight on a gradient, which Adam would normalise away.
STEADY = TINY | {"model.dropout": 0, "optimizer.name": "sgd", "optimizer.lr": 0.1}
STEADY |= {"optimizer.clip": 1e6, "objective.consistency_weight": 0, "log_every": 1}
ADAM = {"optimizer.name": "adam", "optimizer.lr": 0.01, "optimizer.eps": 1e-3}
VOTES = {"objective.reward": "brier", "batch_size": 7}
NO_MASK = {"model.recurrent_dropout": 0}
# Each process draws its own orderings, so they must not weigh on the update.
WHOLE = {"task": "ranking", "objective.ce_weight": 1}
# With 17 pairs, an epoch's last batch has one row, and none for the second process.
CASES = {
    "esim": ("esim", lambda seed: toy_pairs(17, seed), STEADY),
    "sparse-adam": ("esim", lambda seed: toy_pairs(17, seed), STEADY | ADAM | VOTES),
    "him": ("him", lambda seed: toy_pairs(17, seed), STEADY),
    "questions": ("esim", lambda seed: toy_candidates(10, seed), STEADY | WHOLE),
    "dcn": ("dcn", lambda seed: toy_questions(5, seed), STEADY),
    "srl": ("srl", lambda seed: toy_roles(17, seed), TINY_LABELLER | STEADY | NO_MASK),
}


def _pay_whole_questions(questions, orders):
    for question, order in zip(questions, orders, strict=True):
        assert len(order) == 1 + int(question["ids"][0].partition("-")[0]) % 4
        yield order[0] in question["answers"]


def train_case(name, folder, **settings):
    model, data, own = CASES[name]
    options = {"model": model, "reward": _pay_whole_questions if name == "questions" else None}
    rlnli.train(data(0), dev=data(1), out=folder / name, settings=own | settings, **options)


def _train_drcn(out, **options):
    rlnli.train(toy_pairs(24), dev=toy_pairs(6, 1), model="drcn", out=out, settings=TINY, **options)


def _stop_the_second_process_and_resume(out, rank):
    loss, calls = PairClassification.loss, []

    def interrupted(*arguments, **options):
        calls.append(1)
        if rank == 1 and len(calls) == 4:
            signal.raise_signal(signal.SIGTERM)
        return loss(*arguments, **options)

    try:
        with patch.object(PairClassification, "loss", interrupted):
            _train_drcn(out)
    except KeyboardInterrupt as stop:
        _train_drcn(out, resume=True)
        return str(stop)


def _dev_rows_scored(out):
    with patch.object(inference, "batch_for", wraps=inference.batch_for) as spy:
        settings = TINY | {"epochs": 1}
        rlnli.train(toy_pairs(8), dev=toy_pairs(300, 1), model="esim", out=out, settings=settings)
    return [row for call in spy.call_args_list for row in call.args[2].tolist()]


def _status(*arguments):
    try:
        main(list(map(str, arguments)))
    except SystemExit as stop:
        return stop.code


def _bundles_mined(out, rank):
    """The second process is given no prose, as on a machine that lacks it."""
    prose = PROSE if rank == 0 else "nowhere"
    with (
        patch.object(mining, "_CHARACTERS_PER_TASK", 1),
        patch.object(mining, "MarkerMiner", wraps=mining.MarkerMiner) as spy,
    ):
        return _status("mine", prose, "--workers", 1, "--out", out), spy.call_count


def _rows_taught(folder, rank):
    """Only the first process has the corpus."""
    corpus = folder / "taught" if rank == 0 else folder / "elsewhere"
    if rank == 0:
        rlnli.prepare(toy_pairs(7), out=corpus)
    with (
        patch.dict(os.environ, RLNLI_CACHE=str(folder / f"cache-{rank}")),
        patch.object(cache, "TEXTS_PER_COMMIT", 2),
        patch("annotators.teacher.text_table", wraps=text_table) as spy,
    ):
        status = _status("teach", corpus, "--teacher", folder / "esim", "--precision", "fp32")
    return status, sum(len(call.args[0]) for call in spy.call_args_list)


if __name__ == "__main__":
    folder, rank = Path(sys.argv[1]), int(os.environ["RANK"])
    Curves._draw = lambda *_: None
    for name in CASES:
        train_case(name, folder, accumulation=1 + (name == "sparse-adam"))
    _train_drcn(folder / "unbroken")
    facts = {
        "stop": _stop_the_second_process_and_resume(folder / "resumed", rank),
        "dev rows": _dev_rows_scored(folder / "large-dev"),
        "mined": _bundles_mined(folder / "markers", rank),
        "taught": _rows_taught(folder, rank),
        "recipe": _status("run", "demo", "--out", folder / "demo"),
    }
    (folder / f"{rank}.json").write_text(json.dumps(facts))
    settings = (f"{key}={value}" for key, value in TINY.items())
    sys.exit(_status("train", sys.argv[2], "--model", "esim", "--out", folder / "cli", *settings))
