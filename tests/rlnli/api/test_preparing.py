"""Preparing from Python gives the command's corpus."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from datasets import ClassLabel, Dataset, DatasetDict

from rlnli import InputError
from rlnli.api.preparing import as_corpus, prepare
from rlnli.corpus.storage import corpus_record, open_corpus, save_record
from rlnli.tasks import task_named
from tests.helpers import LABELS

STORED = Path(__file__).parents[2] / "stored"
TEXTS = {"premise": [f"Dog {n} runs." for n in range(30)], "hypothesis": ["It moves.", "7"] * 15}
FRAME = pd.DataFrame(TEXTS | {"label": LABELS * 10})
SENTENCE = {"tokens": ["Dogs", "run"], "srl": [[{"role": "V", "start": 1, "end": 2}]]}


def rows(corpus):
    """A file lends its name to automatic ids."""
    return {
        split: [row | {"id": row["id"].rpartition(":")[2]} for row in dataset.to_list()]
        for split, dataset in corpus.items()
    }


def row_per_vote():
    rng = np.random.default_rng(0)
    votes = FRAME.loc[FRAME.index.repeat(3)].assign(annotator=["ann", "bo", "cy"] * 30)
    return votes.assign(label=rng.choice([*LABELS, "unsure"], 90))


@pytest.mark.parametrize(
    ("frame", "keywords", "flags"),
    [
        (row_per_vote(), {"ignore_label": "unsure"}, "--ignore-label unsure"),
        (
            FRAME.assign(label=[0, 1, None] * 10, doc=[1, 2, 3, 4, None] * 6),
            {"label_map": {0: "bad", 1: "good"}, "group_by": "doc"},
            "--label-map 0=bad,1=good --group-by doc",
        ),
        (FRAME.assign(label=[True, False] * 15), {"task": "paraphrase"}, "--task paraphrase"),
        (FRAME.assign(label=[1.0, 0.0] * 15, qid=range(30)), {"task": "ranking"}, "--task ranking"),
        (
            pd.DataFrame({"context": TEXTS["premise"], "question": "Who?", "answer": range(30)}),
            {"task": "span"},
            "--task span",
        ),
    ],
)
def test_a_frame_gives_the_corpus_of_its_file(cli, tmp_path, frame, keywords, flags):
    file = tmp_path / "a.csv"
    frame.convert_dtypes().to_csv(file, index=False)
    cli("prepare", "--train", file, "--split", "60/20/20", *flags.split(), "--out", tmp_path / "a")
    expected = open_corpus(tmp_path / "a")
    for data in (frame, pd.read_csv(file), frame.convert_dtypes(), frame.astype("category")):
        corpus = prepare(data, split="60/20/20", **keywords)
        assert (corpus.task, corpus.labels) == (expected.task, expected.labels)
        assert rows(corpus) == rows(expected)
    prepare(frame, split="60/20/20", out=tmp_path / "b", **keywords)
    assert corpus_record(tmp_path / "b").splits == corpus_record(tmp_path / "a").splits


def test_arrays_in_cells_and_a_named_index_are_read():
    frame = pd.DataFrame(TEXTS | {"votes": [np.array(LABELS[:1] * 2 + LABELS[2:])] * 30})
    train = prepare(frame.set_index(pd.Index(range(100, 130), name="uid")))["train"]
    assert (train[0]["id"], train[0]["votes"], train[0]["label"]) == ("100", [2, 0, 1], 0)


def test_a_class_label_orders_the_labels_and_the_counts():
    def split(names):
        columns = TEXTS | {"label": [0, 1, -1] * 10, "votes": [[3, 1, 0]] * 30}
        return Dataset.from_dict(columns).cast_column("label", ClassLabel(names=names))

    data = DatasetDict(train=split(["Yes", "none", "Ay"]), validation=split(["Ay", "none", "Yes"]))
    corpus = prepare(data)
    assert corpus.labels == ["Yes", "none", "Ay"]
    assert corpus["train"][:3]["label"] == [0, 1, -1] and corpus["dev"][:3]["label"] == [2, 1, -1]
    assert (corpus["train"][0]["votes"], corpus["dev"][0]["votes"]) == ([3, 1, 0], [0, 1, 3])
    assert prepare(data, label_map={"ay": "yes"}).labels == ["Yes", "none"]


def test_sentences_with_roles_are_checked():
    assert prepare([SENTENCE], task="srl")["train"][0]["offsets"] == [[0, 4], [5, 8]]
    with pytest.raises(InputError, match="train, row 2: a frame's spans must lie within"):
        prepare([SENTENCE, SENTENCE | {"tokens": ["Run"]}], task="srl")
    with pytest.raises(InputError, match="task='srl' takes no votes="):
        prepare([SENTENCE], task="srl", votes=["a"])


def test_excluded_and_unlabelled_rows():
    test, more = FRAME[:3], [{"premise": "A cat.", "hypothesis": "A pet."}]
    corpus = prepare(FRAME, test=test, exclude=test, unlabelled=more)
    assert corpus.num_rows == {"train": 28, "test": 3} and corpus["train"][27]["label"] == -1


def test_without_out_no_file_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    corpus = prepare(FRAME, split="80/20")
    assert corpus.folder is None and not any(corpus.cache_files.values())
    assert not any(tmp_path.iterdir())


def test_overwrite_replaces_a_corpus_and_nothing_else(tmp_path):
    out = tmp_path / "corpus"
    prepare(FRAME, split="60/20/20", out=out)
    with pytest.raises(InputError, match=r"already exists.*overwrite=True"):
        prepare(FRAME, out=out)
    with pytest.raises(InputError, match="two labels or more"):
        prepare(FRAME.assign(label="a"), out=out, overwrite=True)
    assert len(open_corpus(out)) == 3
    assert prepare(FRAME, out=out, overwrite=True).num_rows == {"train": 30}
    assert not (out / "test").exists()
    for mine in (out / "train" / "notes.txt", out / "README.md"):
        mine.write_text("mine")
        with pytest.raises(InputError, match=f"{mine.name} may be your work"):
            prepare(FRAME, out=out, overwrite=True)
        mine.unlink()
    (tmp_path / "corpus.json").write_text(json.dumps({"mine": 1}))
    for other in (tmp_path, out / "train"):
        with pytest.raises(InputError, match=r"rlnli did not write it|is no corpus"):
            prepare(FRAME, out=other, overwrite=True)


@pytest.mark.parametrize(
    ("data", "keywords", "message"),
    [
        (FRAME, {"text_a": "p"}, "no column 'p' for text_a="),
        (FRAME, {"vote": ["a"]}, "Unknown keyword 'vote'.*votes"),
        (FRAME, {"split": "50/60"}, "split= takes percentages"),
        ("train.csv", {}, "must be a DataFrame"),
        ([("p", "h")], {}, "row 1: expected a dict"),
        (FRAME[:0], {}, "has no rows"),
        (FRAME.assign(label=["a", "b", "idk"] * 10), {}, r"row 3.*ignore_label=\['idk'\]"),
        (FRAME.assign(vote1=[-1, 1, 2] * 10).drop(columns="label"), {}, "a vote of -1 could be"),
        (
            TEXTS
            | {
                "annotator1": ["Ann", "Bo", "Cy"] * 10,
                "annotator2": ["Bo", "Cy", "Ann"] * 9 + ["Ann"] * 3,
            },
            {},
            "may hold names",
        ),
        (
            TEXTS | {"pro": range(30), "con": range(30)},
            {"votes": ["pro", "con"]},
            "look like counts",
        ),
        (
            TEXTS | {"x": [True, False] * 15, "y": [False, True] * 15, "z": False},
            {"votes": ["x", "y", "z"]},
            "tick boxes",
        ),
    ],
)
def test_faults_name_keywords_and_rows(data, keywords, message):
    with pytest.raises(InputError, match=message) as refusal:
        prepare(pd.DataFrame(data) if isinstance(data, dict) else data, **keywords)
    assert "--" not in str(refusal.value)


def test_records_keep_their_task_and_lend_it_to_other_rows():
    frame = FRAME.assign(label=[0, 1] * 15)
    train = prepare(frame, task="ranking")["train"].select(range(4))
    corpus = as_corpus(train, dev=frame[:2])
    assert corpus.task == "ranking" and corpus["train"] is train
    assert corpus["dev"].features["label"].names == ["irrelevant", "relevant"]
    with pytest.raises(InputError, match="a corpus already, so it takes no split="):
        as_corpus(corpus, split="90/10")


@pytest.mark.parametrize(
    "file",
    sorted(STORED.rglob("corpus.json")),
    ids=lambda file: str(file.parent.relative_to(STORED)),
)
def test_every_stored_corpus_is_inspected_and_gets_a_card_of_this_version(cli, tmp_path, file):
    record = corpus_record(file.parent)
    assert re.search(rf"Task\W+{record.task}\n", cli("inspect", file.parent).out)
    save_record(tmp_path, record, task_named(record.task).corpus)
    assert f"| {record.splits['train'].rows} |" in (tmp_path / "README.md").read_text()
    assert corpus_record(tmp_path).splits == record.splits
