import json
import subprocess
import sys
from pathlib import Path

import pytest
import typer
import yaml

from pipelines.cli import app
from pipelines.recipes.recipe import BUILT_IN
from tests.helpers import ROOT


@pytest.fixture
def workspace(cli, tmp_path, monkeypatch, esim_run):
    monkeypatch.chdir(tmp_path)
    lines = (BUILT_IN / "sample" / "pairs.csv").read_text().splitlines(keepends=True)
    Path("pairs.csv").write_text("".join(lines[:31]))
    cli("prepare", "--train", "pairs.csv", "--out", "corpus")
    Path("esim").symlink_to(esim_run)
    return tmp_path


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("prepare --train missing.csv --out new", "missing.csv does not exist"),
        ("prepare --train pairs.csv --out corpus", "corpus already exists"),
        ("prepare --train pairs.csv --out pairs.csv/new", "cannot be made"),
        ("prepare --train pairs.csv --split 80/30 --out new", "add up to 100"),
        ("prepare --train pairs.csv --dev pairs.csv --split 90/10 --out new", "second dev split"),
        ("prepare --train pairs.csv --label gold --out new", "no column 'gold' for --label"),
        ("prepare pairs.csv --out new", "Unknown corpus"),
        ("mine missing --out new", "missing does not exist"),
        ("mine corpus/README.md --out corpus", "corpus already exists"),
        ("mine pairs.csv --out new", "not plain prose"),
        ("prepare --train pairs.csv pairs.csv --out new", "has no flag"),
        ("evaluate esim corpus --label x", "do not apply"),
        ("pretrain corpus --out new embedder.match=true", "reads words alone"),
        ("train missing --model esim --out new", "missing does not exist"),
        ("train pairs.csv --model esim --out new", "not a corpus"),
        ("train corpus --model esmi --out new", "Did you mean 'esim'"),
        ("train corpus --model esim --out new epocs=2", "Did you mean 'epochs'"),
        ("train corpus --model esim --out new epochs", "Expected key=value"),
        ("train corpus --model esim --out new --preset papr", "Did you mean 'paper'"),
        ("train corpus --model esim --out new vectors=missing", "missing does not exist"),
        ("train corpus --model esim --out corpus", "corpus already exists"),
        ("train corpus --model esim --out corpus --resume", "corpus already exists"),
        ("train corpus --model esim --out new --encoder corpus", "holds no trained model"),
        ("train corpus --model dman --out new --init esim", "needs one dman model"),
        ("train corpus --model esim --out new select=f1_detected", "esim has"),
        ("train corpus --model dman --out new model.encoder_only=true", "needs --encoder"),
        ("train corpus --model dman --out esim --resume", "it trains esim"),
        ("evaluate corpus corpus --split train", "holds no trained model"),
        ("evaluate esim corpus", "no test split. Pass --split with one of: train"),
        ("predict esim --premise a", "both --premise and --hypothesis"),
        ("run demo --out corpus", "corpus already exists"),
        ("run dmna --out new", "Did you mean 'dman'"),
    ],
)
def test_a_mistake_is_one_message_and_changes_nothing(cli, workspace, command, message):
    before = {path: path.stat().st_mtime_ns for path in workspace.rglob("*")}
    output = cli(*command.split(), status=2)
    assert message in output.err and len(output.err.splitlines()) == 1 and not output.out
    assert {path: path.stat().st_mtime_ns for path in workspace.rglob("*")} == before


def test_a_run_holds_what_is_promised_and_ends_by_naming_its_curves(cli, workspace):
    Path("c.yaml").write_text("epochs: 1\nseed: 4\nmodel:\n  hidden: 4\n")
    output = cli(
        "train", "corpus", "seed=5", "--model", "esim", "--config", "c.yaml", "--out", "a b"
    )
    assert output.out.endswith("tensorboard --logdir 'a b/tensorboard'\n")
    run = Path("a b")
    assert {"model", "checkpoints", "tensorboard"} <= {path.name for path in run.iterdir()}
    config = yaml.safe_load((run / "config.yaml").read_text())
    assert (config["seed"], config["model"]["hidden"]) == (5, 4)
    assert json.loads((run / "metrics.json").read_text())["train_pairs_per_second"] > 0

    cli("train", "corpus", "--model", "esim", "--config", run / "config.yaml", "--out", "again")
    weights = [
        (folder / "model/weights.safetensors").read_bytes() for folder in (run, Path("again"))
    ]
    assert weights[0] == weights[1]


def test_every_option_has_help():
    for command in typer.main.get_command(app).commands.values():
        assert command.help and all(parameter.help for parameter in command.params), command.name


_HELP_OF_ALL = """
import contextlib, sys
from pipelines.cli import GROUPS, main
for line in [[], *([name] for names in GROUPS.values() for name in names)]:
    with contextlib.suppress(SystemExit):
        main([*line, "--help"])
heavy = {"torch", "numpy", "pyarrow", "datasets", "pydantic", "nltk", "yaml"} & set(sys.modules)
sys.exit(" ".join(heavy) or None)
"""


def test_no_help_imports_anything_heavy():
    result = subprocess.run([sys.executable, "-c", _HELP_OF_ALL], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert "Usage: rlnli train-stanza" in result.stdout


def test_help_lists_every_command_in_the_order_of_use(cli):
    output = cli("--help").out
    modules = (ROOT / "pipelines/commands").glob("[a-z]*.py")
    assert all(f"\n  {module.stem.replace('_', '-')} " in output for module in modules)
    places = [output.index(f"\n  {name} ") for name in ("prepare", "train", "evaluate", "predict")]
    assert output.index("Start with") < places[0] and places == sorted(places)


@pytest.mark.parametrize(
    "command",
    [
        "evaluate esim",
        "explain esim",
        "calibrate esim --out a",
        "export esim --out a",
        "compare esim --on",
    ],
)
def test_whatever_reads_a_labelled_file_takes_the_flags_that_its_errors_name(
    cli, workspace, command
):
    Path("own.csv").write_text("x,y,p,q\nCafé,A dog moves,ja,ja\nTea,A dog hunts,n,n\n", "cp1252")
    line = [*command.split(), "own.csv"]
    assert "--encoding" in cli(*line, status=2).err
    flags = "--encoding cp1252 --text-a x --text-b y --votes p q --label-map ja=entailment"
    assert cli(*line, *flags.split()).out


def test_vectors_in_another_encoding_take_a_key(cli, workspace):
    Path("v.txt").write_text("the 1 0\ncafé 0 1\n", "cp1252")
    command = ["train", "corpus", "--model", "esim", "--out", "run", "vectors=v.txt", "max_steps=1"]
    assert "line 2: not utf-8 text. Name its encoding with vectors_" in cli(*command, status=2).err
    cli(*command, "vectors_encoding=cp1252")
    assert json.loads(Path("run/model/vocabulary.json").read_text())[0]["words"] == ["the", "café"]


def test_the_test_split_never_chooses_the_weights(cli, workspace):
    cli("prepare", "--train", "pairs.csv", "--test", "pairs.csv", "--out", "with-test")
    for name in ("corpus", "with-test"):
        log = cli("train", name, "--model", "esim", "--out", f"{name}-run", "model.hidden=4").err
        assert "No dev split: holding out" in log
    one, other = (json.loads(path.read_text()) for path in Path().glob("*-run/metrics.json"))
    assert one["epochs"] == other["epochs"]
