"""Real stanza pipelines and a real labeller, all tiny."""

import json
import shutil

import datasets
import pytest

import rlnli
from annotators.stanza_models.annotator import MAX_PARSED_TOKENS, StanzaAnnotator
from rlnli.corpus.storage import open_corpus
from rlnli.data.trees import full_binary_tree
from rlnli.support.cache import cache_folder
from rlnli.support.outputs import replacing_folder
from tests.helpers import TINY, span, toy_pairs, write_jsonl, write_pairs

ALL = "pos,lemma,ner,dep,tree,srl"
SUPPLIED = {"sentence1_parse": "(S (S (XX The) (S (YY dog) (ZZ runs))) (. .))"}


@pytest.fixture
def annotate(cli, stanza_folder, labeller_run):
    def run(*arguments, status=0):
        models = ("--stanza", stanza_folder, "--labeller", labeller_run)
        return cli("annotate", *models, *arguments, status=status)

    return run


@pytest.fixture
def parsed(monkeypatch):
    """Collect the texts that reach stanza."""
    seen, original = [], StanzaAnnotator.annotate

    def watched(self, texts, columns):
        seen.extend(map(" ".join, texts))
        return original(self, texts, columns)

    monkeypatch.setattr(StanzaAnnotator, "annotate", watched)
    return seen


@pytest.fixture
def corpus(cli, tmp_path):
    seconds = ["The soup is cold.", "Two red kites.", "It rained.\n\nWe left."]
    rows = [
        {"sentence1": "The dog runs.", "sentence2": text, "gold_label": label}
        for text, label in zip(seconds, ["entailment", "neutral", "contradiction"], strict=True)
    ]
    rows[0] |= SUPPLIED
    cli("prepare", "--train", write_jsonl(tmp_path / "p.jsonl", rows), "--out", tmp_path / "corpus")
    return tmp_path / "corpus"


def rows_of(corpus):
    return datasets.load_from_disk(corpus)["train"].to_list()


def test_every_text_gets_a_value_per_token_and_the_rest_stays(annotate, corpus):
    before = rows_of(corpus)
    for name in ("notes.txt", "train/vectors.arrow", "README.md"):
        (corpus / name).write_text("mine")
    annotate(corpus, "--with", ALL)
    rows = rows_of(corpus)
    for old, row in zip(before, rows, strict=True):
        assert all(row[name] == value for name, value in old.items() if value is not None)
        for side in "ab":
            n = len(row[f"tokens_{side}"])
            assert {len(row[f"{name}_{side}"]) for name in ("pos", "lemma", "ner", "dep")} == {n}
            assert len(row[f"tree_{side}"]) == 2 * n - 1
    assert [row["pos_a"][:2] for row in rows] == [["XX", "YY"], ["DT", "NN"], ["DT", "NN"]]
    assert rows[0]["srl_b"] == [[span("ARG1", 0, 2), span("V", 2, 3), span("ARG2", 3, 4)]]
    assert rows[1]["srl_b"] == []
    annotate(corpus, "--with", "pos", "--replace")
    kept = [corpus / "notes.txt", corpus / "train/vectors.arrow", *corpus.glob("README.*.md")]
    assert [path.read_text() for path in kept] == ["mine"] * 3
    assert "have no predicate" in (corpus / "README.md").read_text()


def test_each_distinct_text_is_parsed_once(annotate, corpus, parsed, tmp_path):
    annotate(corpus, "--with", "pos,tree", "--out", tmp_path / "copy")
    assert len(parsed) == len(set(parsed)) == 4
    assert "Annotated 0 distinct texts; 4 were" in annotate(corpus, "--with", "pos,tree").out
    assert rows_of(corpus) == rows_of(tmp_path / "copy")
    shutil.rmtree(cache_folder())
    assert "already has" in annotate(corpus, "--with", "Tree, POS").out
    assert len(parsed) == 4


def test_a_new_version_redoes_its_own_cells_and_only_replace_redoes_supplied_ones(
    annotate, corpus, parsed, monkeypatch
):
    annotate(corpus, "--with", "pos")
    monkeypatch.setattr(StanzaAnnotator, "version", lambda *_: "later")
    annotate(corpus, "--with", "pos")
    assert len(parsed) == 8
    assert rows_of(corpus)[0]["supplied"] == ["pos_a", "tree_a"]
    annotate(corpus, "--with", "pos", "--replace")
    first = rows_of(corpus)[0]
    assert (first["pos_a"][0], first["supplied"]) == ("DT", ["tree_a"])


def test_a_crash_while_the_folder_is_swapped_loses_nothing(corpus, monkeypatch):
    before = rows_of(corpus)
    with pytest.raises(OSError, match="full"), replacing_folder(corpus):
        raise OSError("The disk is full")
    corpus.rename(corpus.with_name(".corpus.replaced"))  # What a kill between the renames leaves.
    assert open_corpus(corpus)["train"].to_list() == before


def test_a_file_gives_a_line_for_each_text(annotate, tmp_path):
    texts = ["The dog runs.", "", "dog " * (MAX_PARSED_TOKENS + 1), "Try f(x) :)"]
    (tmp_path / "texts.txt").write_text("\n".join(texts))
    plain = annotate(tmp_path / "texts.txt", "--with", ALL)
    rows = [json.loads(line) for line in plain.out.splitlines()]
    assert [row["text"] for row in rows] == texts
    assert rows[1]["pos"] == rows[1]["tree"] == rows[1]["srl"] == []
    assert rows[2]["tree"] == full_binary_tree(MAX_PARSED_TOKENS + 1)
    assert "1 texts of over" in plain.err
    file = write_jsonl(tmp_path / "texts.jsonl", [{"Body": text} for text in texts])
    annotate(file, "--with", ALL, "--text-column", "body", "--out", tmp_path / "out.jsonl")
    assert (tmp_path / "out.jsonl").read_text() == plain.out
    assert json.loads(annotate("--text", texts[0], "--with", ALL).out) == rows[0]
    assert "line 1: no column 'text'" in annotate(file, "--with", "pos", status=2).err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"text": "Dogs run."}\n', "line 1: this is JSON"),
        ('\n{"text": "Dogs run."}\n', "line 2: this is JSON"),
        ('[{"text": "Dogs run."}]', "line 1: this is JSON"),
        ("1\tGo\tgo\tVERB\tVB\t_\t_\t_\t_\t_\n", "line 1: this is CoNLL-U"),
        ("1\tGo\tgo\tVERB\tVB\t_\t0\troot\t_\t_\tgo.01\tV\n", "line 1: this is CoNLL-U"),
        ("# text = Go\n1\tGo\tgo\tVERB\tVB\t_\t0\troot\t_\t_\n", "line 2: this is CoNLL-U"),
    ],
)
def test_markup_is_not_annotated_as_prose(annotate, tmp_path, content, message):
    (tmp_path / "texts.txt").write_text(content)
    assert message in annotate(tmp_path / "texts.txt", "--with", "pos", status=2).err


@pytest.mark.parametrize(
    ("columns", "message"),
    [("pos", "download-stanza"), ("srl", "--model srl"), ("tre", "Did you mean 'tree'")],
)
def test_a_missing_annotator_says_how_to_get_it(cli, corpus, columns, message):
    assert message in cli("annotate", corpus, "--with", columns, status=2).err


def test_a_moved_model_annotates_raw_text_as_its_corpus_was(
    cli, stanza_folder, labeller_run, tmp_path, monkeypatch
):
    models = shutil.copytree(stanza_folder, tmp_path / "stanza")
    labeller = shutil.copytree(labeller_run, tmp_path / "labeller")
    file, corpus = write_pairs(tmp_path / "pairs.jsonl", toy_pairs(24)), tmp_path / "corpus"
    cli("prepare", "--train", file, "--test", file, "--out", corpus)
    cli("annotate", corpus, "--with", ALL, "--stanza", models, "--labeller", labeller)
    tags = {f"embedder.{tag}": True for tag in ("pos", "ner", "srl")}
    train = open_corpus(corpus)["train"].shuffle(seed=0).select(range(20))
    rlnli.train(train, model="tree-esim", out=tmp_path / "run", settings=TINY | tags)
    expected = cli("predict", tmp_path / "run", corpus).out

    def answers(output):
        return [
            p for line in output.splitlines() for p in json.loads(line)["probabilities"].values()
        ]

    expected = pytest.approx(answers(expected))
    moved = shutil.move(tmp_path / "run" / "model", tmp_path / "moved")
    for name in ("weights.safetensors", "model.json"):
        assert (moved / "labeller" / name).read_bytes() == (labeller / "model" / name).read_bytes()
    for folder in (labeller, corpus, tmp_path / "run"):
        shutil.rmtree(folder)
    assert answers(cli("predict", moved, file).out) == expected
    shutil.rmtree(models)
    assert "--stanza or RLNLI_STANZA" in cli("predict", moved, file, status=2).err
    assert answers(cli("predict", moved, file, "--stanza", stanza_folder).out) == expected
    monkeypatch.setenv("RLNLI_STANZA", str(stanza_folder))
    verbless = rlnli.load(moved).predict([("Two red kites.", "A kite.")])[0]
    assert sum(verbless.probabilities.values()) == pytest.approx(1)


def test_columns_may_come_from_two_folders(cli, stanza_folder, tmp_path):
    file, corpus = write_pairs(tmp_path / "pairs.jsonl", toy_pairs(24)), tmp_path / "corpus"
    cli("prepare", "--train", file, "--test", file, "--out", corpus)
    for column, other in (("pos", "ner"), ("ner", "pos")):
        shutil.copytree(stanza_folder, tmp_path / column, ignore=shutil.ignore_patterns(other))
        cli("annotate", corpus, "--with", column, "--stanza", tmp_path / column)
    settings = TINY | {"embedder.pos": True, "embedder.ner": True}
    rlnli.train(open_corpus(corpus)["train"], model="esim", out=tmp_path / "run", settings=settings)
    expected = cli("evaluate", tmp_path / "run", corpus).out
    assert cli("evaluate", tmp_path / "run", file).out == expected
    moved = shutil.move(tmp_path / "ner", tmp_path / "moved")
    assert cli("evaluate", tmp_path / "run", file, "--stanza", moved).out == expected


def test_a_corpus_from_another_labeller_is_annotated_afresh(cli, annotate, labeller_run, tmp_path):
    file, corpus = write_pairs(tmp_path / "pairs.jsonl", toy_pairs(24)), tmp_path / "corpus"
    cli("prepare", "--train", file, "--test", file, "--out", corpus)
    annotate(corpus, "--with", "srl")
    settings = TINY | {"embedder.srl": True}
    first = datasets.load_from_disk(corpus, keep_in_memory=True)["train"]
    rlnli.train(first, model="esim", out=tmp_path / "run", settings=settings)
    expected = cli("predict", tmp_path / "run", corpus).out
    cli("ensemble", labeller_run, labeller_run, "--out", tmp_path / "other")
    cli("annotate", corpus, "--with", "srl", "--labeller", tmp_path / "other")
    output = cli("predict", tmp_path / "run", corpus)
    assert "srl from other annotators" in output.err and output.out == expected

    other = open_corpus(corpus)["test"]
    with pytest.raises(rlnli.InputError, match="srl from different annotators"):
        rlnli.train(first, dev=other, model="esim", out=tmp_path / "new", settings=settings)

    shutil.rmtree(tmp_path / "other")
    train = ("train", corpus, "--model", "esim", "--out", tmp_path / "new", "embedder.srl=true")
    assert "Set RLNLI_LABELLER" in cli(*train, status=2).err


def test_the_paper_recipe_runs_on_tags_and_refuses_to_without(cli, stanza_folder, tmp_path):
    file = write_pairs(tmp_path / "pairs.jsonl", toy_pairs(24))
    animals = ["dog", "cat", "owl", "fox", "man", "woman"]
    (tmp_path / "prose.txt").write_text(
        "\n\n".join(
            f"The big {a} sees the ball{marker} the red {b} holds a kite."
            for a, marker in zip(animals, [" because", ", but"] * 3, strict=True)
            for b in animals
        )
    )
    inputs = [f"train={file}", f"test={file}", f"prose={tmp_path / 'prose.txt'}", "vectors=null"]
    command = ["run", "dman-paper", "--out", tmp_path / "out", *inputs, "max_steps=2"]
    assert "download-stanza" in cli(*command, status=2).err
    assert not (tmp_path / "out").exists()
    log = cli(*command, f"stanza={stanza_folder}").err
    assert "Where this departs from the paper" in log
    model = json.loads((tmp_path / "out/dman/model/model.json").read_text())
    assert set(model["annotators"]) == {"pos", "ner", "lemma"}
    assert (model["model"]["hidden"], model["encoder"]["model"]["hidden"]) == (300, 300)
    assert "estimator: sampled" in (tmp_path / "out/dman/config.yaml").read_text()


def test_the_result_does_not_depend_on_the_workers(annotate, corpus, tmp_path, monkeypatch):
    monkeypatch.setattr("annotators.cache.TEXTS_PER_COMMIT", 1)
    for workers in ("1", "2"):
        log = annotate(corpus, "--with", ALL, "--workers", workers, "--out", tmp_path / workers).out
        assert "Annotated 4 distinct texts" in log
        shutil.rmtree(cache_folder())
    assert rows_of(tmp_path / "1") == rows_of(tmp_path / "2")
