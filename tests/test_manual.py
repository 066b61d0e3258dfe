"""Every command and example of the manual, on tiny stand-ins for the data that it names."""

import itertools
import json
import re
import shlex
import shutil
import zipfile
from pathlib import Path

import pytest
import typer
from datasets import Dataset
from openpyxl import Workbook

from pipelines.cli import app
from pipelines.sources.downloads import CORPORA
from rlnli.models import NETWORKS, TRANSFORMER
from tests import helpers
from tests.helpers import LABELS, ROOT, toy_pairs, toy_roles, write_jsonl, write_pairs
from tests.span_helpers import toy_questions, write_squad
from tests.stanza_fixtures import NOUNS

# Its commands are the methods of measurements, which need the real data. They are only parsed.
MEASURED = "docs/benchmarks.md"
GENERATED = "docs/reference.md"
PAGES = ["README.md", *(f"docs/{path.name}" for path in sorted(ROOT.glob("docs/*.md")))]
# .ci/run installs, and the tests of stanza, serving and several processes run the others.
NOT_RUN = ("make ", "pip ", ". ", "tensorboard ", "torchrun ", "accelerate ")
NOT_RUN += ("rlnli download-stanza", "rlnli train-stanza", "rlnli serve", "curl ")
VECTORS = "the 1 0\nit 0 1\n"
TOPICS = ["sports", "business", "science"]
CLAIMS = "".join(
    f"The dog runs.,A dog {verb},{int(not n)}\n" for n, verb in enumerate(helpers.VERBS)
)
STORIES = [
    f"The big {one} sees the ball because the red {other} holds a kite. "
    f"We left the {one} near the {other} because the {other} was far too wet."
    for one, other in itertools.product(NOUNS[:7], repeat=2)
]
UP = "1\tIt\tit\tPRON\tPRP\t_\t2\tnsubj\t_\t_\t_\tARG0\n2\tran{}\trun\tVERB\tVBD\t_\t0\troot\t_\t_\trun.01\tV\n\n"  # noqa: E501


def blocks(page):
    return re.findall(r"```(\w+)\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def lines(block):
    return block.replace("\\\n", "").splitlines()


def table(columns, labels=LABELS, count=36):
    def write(path):
        rows = [
            {"premise": f"Owl {n // 3} of {path.stem} runs.", "hypothesis": f"It {n % 3} moves."}
            | {"remark": f"Owl {n} hoots.", "topic": n // 3, "label": labels[n % len(labels)]}
            for n in range(count)
        ]
        cells = [{name: row[role] for name, role in columns.items()} for row in rows]
        Dataset.from_list(cells).to_csv(path)

    return write


@pytest.fixture
def small_and_offline(monkeypatch, tmp_path, tiny_bert, tiny_defaults, stanza_folder, esim_run):
    monkeypatch.setattr("rlnli.loading.DEFAULT_MODEL", str(esim_run))
    for name, network in NETWORKS.items():
        sizes = {"model.backbone": str(tiny_bert)} if name == TRANSFORMER else {"model.hidden": 8}
        for preset, keys in network.presets.items():
            monkeypatch.setitem(network.presets, preset, keys | sizes | {"max_steps": 2})

    def retrieve(url, checksum, name, *_, **__):
        if name.endswith(".conllu"):
            (tmp_path / name).write_text("".join(map(UP.format, range(9))))
            return tmp_path / name
        rows = write_pairs(tmp_path / "rows", toy_pairs(12)).read_text()
        members = dict.fromkeys(CORPORA["snli"].members.values(), rows)
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            for member, text in (members if "snli" in name else {"v.txt": VECTORS}).items():
                archive.writestr(member, text)
        return tmp_path / name

    monkeypatch.setattr("pooch.retrieve", retrieve)
    monkeypatch.setattr("datasets.load_dataset", lambda *_, **options: hub_data(**options))
    monkeypatch.setenv("RLNLI_STANZA", str(stanza_folder))
    monkeypatch.chdir(tmp_path)


def hub_data(split=None, streaming=False):
    if streaming:
        return Dataset.from_dict({"text": STORIES}).to_iterable_dataset()
    return {"train": toy_pairs().remove_columns("votes")}


@pytest.fixture
def stand_ins(cli, labeller_run, stanza_folder, page):
    """By the name that the manual gives it, how to make each input."""
    labels = ["1", "0", "0"] if page == "docs/tasks.md" else LABELS
    usual = {name: name for name in ("premise", "hypothesis", "topic", "label")}
    voted = {"claim": "premise", "source": "hypothesis"} | dict.fromkeys(
        ["ann", "bo", "cy"], "label"
    )

    def corpus(path):
        table(usual)(Path("rows.csv"))
        cli("prepare", "--train", "rows.csv", "--split", "50/25/25", "--out", path)

    def voted_corpus(path):
        table(voted)(Path("rows.csv"))
        flags = ["--text-a", "claim", "--text-b", "source", "--votes", "ann", "bo", "cy"]
        cli("prepare", "--train", "rows.csv", "--out", path, *flags)

    def run(model, data="data/snli"):
        def make(path):
            if not Path(data).exists():
                makers[data](Path(data))
            cli("train", data, "--model", model, "--out", path, "vectors=glove.840B")

        return make

    def copy(source):
        return lambda path: shutil.copytree(source, path)

    def demo(_):
        cli("run", "demo", "--out", "runs/demo", "max_steps=2")

    def text(content):
        return lambda path: path.write_text(content)

    makers = {
        **{f"{name}.csv": table(usual, labels) for name in ("train", "dev", "test", "all")},
        **{f"{name}.csv": table(usual) for name in ("more", "pairs", "old")},
        **{f"data/{name}": corpus for name in ("snli", "sick", "team")},
        **{f"runs/{name}": run(name) for name in ("esim", "dman", "him")},
        **{f"runs/snli-{name}": run(name) for name in ("esim", "drcn")},
        **{f"runs/{name}-*": run(name) for name in ("esim", "dman")},
        **dict.fromkeys(["runs/demo/dman", "runs/demo/corpus"], demo),
        **{
            f"{name}.gold_conll": lambda path: helpers.write_conll_2005(path, toy_roles(9))
            for name in ("train", "dev", "test")
        },
        "train-v1.1.json": lambda path: write_squad(path, toy_questions()),
        "dev-v1.1.json": lambda path: write_squad(path, toy_questions(seed=1)),
        "runs/quora": lambda path: fit_paraphrases(cli, path),
        "runs/team": run("esim", "data/team"),
        "runs/encoder": run("marker"),
        "runs/srl": copy(labeller_run),
        "models/stanza": copy(stanza_folder),
        "books/": write_books,
        "book.xlsx": write_workbook,
        "votes.csv": table(voted),
        "data/votes": voted_corpus,
        "comments.csv": table({"comment": "remark", "label": "label"}),
        "remarks.csv": table({"comment": "remark"} | dict.fromkeys(["ann", "bo", "cy"], "label")),
        "ratings.csv": table(usual, [1, 2.5, 5]),
        "topics.csv": text("text,label\n" + "".join(f"It is {name}.,{name}\n" for name in TOPICS)),
        "claims.csv": text(f"document,claim,label\n{CLAIMS}"),
        "report.txt": text("Sales rose."),
        "glove.txt": text(VECTORS),
        "texts.txt": text("The dog runs.\nThe cat sits.\n"),
        "texts.jsonl": text('{"body": "Ann runs."}'),
        "predictions.jsonl": lambda path: write_jsonl(path, [{"label": "neutral"}] * 36),
        "chaosNLI_snli.jsonl": lambda path: write_pairs(path, toy_pairs(1)),
        "cross-encoder/nli-MiniLM2-L6-H768": lambda path: as_hub_model(path, run(TRANSFORMER)),
        "distilbert/distilbert-base-uncased": lambda path: as_hub_model(path, run(TRANSFORMER)),
    }
    return makers


def write_workbook(path):
    book = Workbook()
    for name in ("train", "test"):
        sheet = book.create_sheet(name)
        sheet.append(["premise", "hypothesis", "label"])
        for label in LABELS:
            sheet.append([f"An owl of {name} runs.", f"It is a case of {label}.", label])
    book.save(path)


def write_books(folder):
    folder.mkdir()
    for number, story in enumerate(STORIES):
        (folder / f"{number}.txt").write_text(story)


def fit_paraphrases(cli, path):
    """The manual asks it for an accuracy of 0.95, which takes 45 right answers on unseen rows."""
    columns = {name: name for name in ("premise", "hypothesis", "label")}
    table(columns, "011", count=120)(Path("rows.csv"))
    flags = ["--task", "paraphrase", "--train", "rows.csv", "--split", "50/50"]
    cli("prepare", *flags, "--out", "data/quora")
    keys = ["max_steps=null", "epochs=8", "batch_size=8", "optimizer.lr=0.02"]
    cli("train", "data/quora", "--model", "esim", "--out", path, *keys)


def as_hub_model(path, train):
    """A folder of a hub model's name is taken for that model."""
    train(Path("classifier"))
    shutil.move("classifier/model", path)
    shutil.rmtree("classifier")
    (path / "model.json").unlink()


def provide(words, stand_ins):
    for word in words:
        name = word.rpartition("=")[2].removeprefix("hf:")
        if name in stand_ins and not Path(name).exists():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            stand_ins[name](Path(name))


def run_line(line, cli, stand_ins):
    program, *words = shlex.split(line.partition(" > ")[0], comments=True)
    if program == "cp":
        shutil.copy(ROOT / words[0], words[1])
        return
    assert program == "rlnli"
    out = words[words.index("--out") + 1] if "--out" in words else None
    if out:  # Examples on one page may be alternatives.
        shutil.rmtree(out, ignore_errors=True)
    provide([word for word in words if word != out], stand_ins)
    assert cli(*words).out


@pytest.mark.usefixtures("small_and_offline")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page) and page not in (MEASURED, GENERATED)]
)
def test_a_page_runs(page, cli, stand_ins, capsys):
    names = {}
    for language, block in blocks(page):
        if language == "sh":
            for line in lines(block):
                if not line.startswith(NOT_RUN):
                    run_line(line, cli, stand_ins)
        elif language == "python":
            provide(re.findall(r'(?<!out=)"([\w/.]+)"', block), stand_ins)
            exec(block, names)
            assert "print(" not in block or capsys.readouterr().out
        elif language == "yaml":
            Path("example.yaml").write_text(block)
            grid = "compare --train data/snli --model esim --seeds 1 --grid"
            command = "run" if "steps:" in block else grid
            provide(["pairs.csv"], stand_ins)
            run_line(f"rlnli {command} example.yaml --out example", cli, stand_ins)
    if page == "docs/guide.md":
        line = cli("predict", "runs/team", "--premise=A dog runs.", "--hypothesis=An animal rests.")
        answer = names["answer"]
        fields = {name: getattr(answer, name) for name in ("label", "probabilities", "abstain")}
        assert json.loads(line.out) == {"id": "1", **fields}
    if page == "docs/tasks.md":
        assert names["ranker"].labels == ["irrelevant", "relevant"]
        answer = names["answer"]
        assert "Owls hunt at night."[answer.start : answer.end] == answer.text != ""
    if page == "docs/annotating.md":
        assert [span["role"] for span in names["frames"][0]] == ["ARG1", "V", "ARG2"]
        assert names["frames"] == names["roles"].srl
    if page == "docs/training.md":
        assert names["model"].labels == ["entailment", "neutral", "contradiction"]
        assert '"accuracy"' in cli("run", "example.yaml", "--out", "example").out
    if page == "docs/evaluating.md":
        assert names["page"].html == Path("explanation.html").read_text()


@pytest.mark.parametrize(
    "page", [MEASURED, "docs/annotating.md", "docs/training.md", "docs/serving.md"]
)
def test_the_commands_that_are_not_run_have_flags_that_exist(page):
    commands = typer.main.get_command(app).commands
    text = "\n".join(line for kind, block in blocks(page) if kind == "sh" for line in lines(block))
    found = re.findall(r"\brlnli ([^;>#\n]+)", text)
    for name, *words in map(shlex.split, found):
        commands[name].make_context(name, words)
    assert found
