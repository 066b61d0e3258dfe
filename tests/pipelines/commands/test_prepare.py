import json

import pytest
from datasets import ClassLabel, Dataset, load_from_disk

from tests.helpers import LABELS, shared_data, write_jsonl


@pytest.fixture
def prepare(cli, tmp_path):
    def run(rows, *flags, status=0, out="corpus"):
        rows = [{"premise": f"P {n}", "hypothesis": "H"} | row for n, row in enumerate(rows)]
        source = write_jsonl(tmp_path / "rows.jsonl", rows)
        output = cli("prepare", "--train", source, *flags, "--out", tmp_path / out, status=status)
        return output.err if status else load_from_disk(tmp_path / out)

    return run


def labelled(*labels):
    return [{"label": label} for label in labels]


def test_votes_and_rows_without_a_majority_are_kept(prepare, tmp_path):
    train = prepare(
        [
            {"label": "contradictory"},
            {"label": "-", "votes": ["neutral", "entailment", "neutral"]},
            {"label": -1},
            {"votes": ["neutral", "neutral", "entailment", "", ""]},
            {"votes": ["neutral", "entailment"]},
            {"label": "neutral", "hypothesis": " "},
        ]
    )["train"]
    assert train.features["label"].names == LABELS
    assert list(train["label"]) == [2, -1, -1, 1, -1]
    assert list(train["votes"]) == [[0, 0, 1], [1, 2, 0], [0, 0, 0], [1, 2, 0], [1, 1, 0]]
    assert (train[0]["tokens_a"], train[0]["offsets_a"]) == (["P", "0"], [[0, 1], [2, 3]])
    card = (tmp_path / "corpus" / "README.md").read_text()
    assert "| train | rows with an empty text | 1 |" in card
    assert "| With a gold label | 2 |" in card
    assert "| Chance that two votes on one row agree | 22.2% |" in card


@pytest.mark.parametrize(
    ("labels", "flags", "names"),
    [
        (["Agree", "disagree", "neutral"] + ["agree"] * 9, [], ["agree", "disagree", "neutral"]),
        (["entailment", "not_entailment"], [], ["entailment", "not_entailment"]),
        (["10", "2.0", 2], [], ["2", "10"]),
        ([0, 1], ["--label-map", "0=neutral", "--label-map", "1=entailment"], LABELS),
        ([-1, 1], ["--label-map=-1=no,1=yes"], ["no", "yes"]),
        (["yes", "no", "Unsure"], ["--ignore-label", "unsure"], ["no", "yes"]),
        (
            ["e", "n", "c"],
            ["--label-map", "neutral=-,contradiction=not_entailment"],
            ["entailment", "not_entailment"],
        ),
        (["a", "b", 3], ["--label-map", "3=unsure", "--ignore-label", "3"], ["a", "b"]),
        (["class_a"] * 9 + ["class_b"], [], ["class_a", "class_b"]),
        (["neutral", "other"], ["--labels", "Other,neutral"], ["Other", "neutral"]),
    ],
)
def test_label_sets(prepare, labels, flags, names):
    assert prepare(labelled(*labels), *flags)["train"].features["label"].names == names


@pytest.mark.parametrize(
    ("labels", "allowed"),
    [
        (["neutral", "contradiction", "entailmnet"], "entailment, neutral, contradiction"),
        (["neutral", "neutral", "entailmnet"], "entailment, neutral, contradiction"),
        (["neutral", "entailment", "2"], "entailment, neutral, contradiction"),
        (["refutes", "supports", "suports"] + ["supports"] * 5, "refutes, supports"),
    ],
)
def test_a_mistyped_label_is_never_a_class(prepare, tmp_path, labels, allowed):
    message = prepare(labelled(*labels), status=2)
    assert f"rows.jsonl, line 3: unknown label '{labels[2]}'. The labels are: {allowed}." in message
    assert [path.name for path in tmp_path.iterdir()] == ["rows.jsonl"]


def test_a_declared_label_is_never_a_blank(prepare):
    assert list(prepare(labelled(-1, 1, "N/A"), "--labels=-1,1,n/a")["train"]["label"]) == [0, 1, 2]


def test_columns_of_counts_need_their_labels_declared(prepare):
    rows = [{"label": "yes", "yes": 3, "no": 1}, {"label": "no", "yes": 0, "no": 4}]
    assert "is ever a gold label" in prepare(rows, "--votes", "yes", "no", status=2)
    train = prepare(rows, "--votes", "yes", "no", "--labels", "yes,no")["train"]
    assert list(train["votes"]) == [[3, 1], [0, 4]]


def test_a_rule_or_an_exclusion_that_matches_nothing_is_reported(cli, tmp_path):
    rows, other = (
        write_jsonl(tmp_path / f"{text}.jsonl", [{"s1": text, "s2": "b", "label": "neutral"}])
        for text in "xy"
    )
    flags = ["--ignore-label", "unshure", "--exclude", other, "--out", tmp_path / "corpus"]
    log = cli("prepare", "--train", rows, *flags).err
    assert "No row has the label 'unshure'" in log and "dropped none" in log


def test_columns_are_mapped_by_flags(prepare):
    rows = [{"q": "Why?", "r": "So.", "x": "a", "y": "b", "z": "b", "key": "k"}]
    flags = ["--votes", "x", "y", "z", "--text-a", "q", "--text-b", "r", "--id", "key"]
    row = prepare(rows, *flags)["train"][0]
    assert [row[key] for key in ("id", "text_a", "text_b", "votes")] == ["k", "Why?", "So.", [1, 2]]


def test_a_split_is_seeded_and_keeps_groups_together(prepare):
    rows = [{"label": LABELS[n % 3], "topic": n // 5} for n in range(100)]

    def topics(out, *flags):
        corpus = prepare(rows, "--split", "80/10/10", "--group-by", "topic", *flags, out=out)
        assert corpus.num_rows == {"train": 80, "dev": 10, "test": 10}
        return [set(split["group"]) for split in corpus.values()]

    first = topics("a")
    assert sum(map(len, first)) == 20
    assert first == topics("b") != topics("c", "--seed", 1)


def test_excluded_items_are_found_by_their_text_in_chaosnlis_layout(prepare, tmp_path):
    item = {"uid": "u", "label_counter": {"e": 70, "n": 30}, "majority_label": "e"}
    item["example"] = {"premise": "It's a dog.", "hypothesis": "H"}
    chaos = write_jsonl(tmp_path / "chaos.jsonl", [item])
    rows = [{"premise": "it 's a dog .", "label": "neutral"}, {"id": "u2", "label": "neutral"}]
    corpus = prepare(rows, "--exclude", chaos, "--test", chaos)
    assert list(corpus["train"]["id"]) == ["u2"]
    assert (corpus["test"][0]["label"], corpus["test"][0]["votes"]) == (0, [70, 30, 0])


def test_the_card_counts_overlap_and_keeps_labels_as_text(prepare, tmp_path):
    dev = [{"premise": "p 0.", "hypothesis": h, "label": "a|b"} for h in ("H", "Other")]
    prepare(labelled("a|b", "<b>"), "--dev", write_jsonl(tmp_path / "dev.jsonl", dev))
    card = (tmp_path / "corpus" / "README.md").read_text()
    assert "| dev | train | 1 | 2 |" in card
    assert r"| \<b\> | 1 (50.0%)" in card and r"| a\|b |" in card


def test_a_bad_parse_costs_its_row_only_the_tree(prepare, tmp_path):
    parses = ["(S (NN P) (CD 0))", "(S (NN P"]
    train = prepare([{"label": "neutral", "premise_parse": parse} for parse in parses])["train"]
    assert list(train["pos_a"]) == [["NN", "CD"], None]
    assert list(train["tree_a"]) == [[2, 2, -1], None]
    assert "supplied parses not used" in (tmp_path / "corpus" / "README.md").read_text()


def test_hub_names_go_through_datasets(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    data = Dataset.from_dict({"premise": ["a", "b"], "hypothesis": ["c", "d"], "label": [0, -1]})
    data = data.cast_column("label", ClassLabel(names=LABELS[::-1]))
    for split in ("train", "validation"):
        data.to_parquet(tmp_path / "repo" / f"{split}.parquet")
    cli("prepare", f"hf:{tmp_path / 'repo'}", "--out", tmp_path / "corpus")
    corpus = load_from_disk(tmp_path / "corpus")
    assert {split: list(corpus[split]["label"]) for split in corpus} == {
        "train": [2, -1],
        "dev": [2, -1],
    }


@pytest.mark.parametrize(
    ("name", "rows", "with_gold", "with_tree", "commonest_votes"),
    [
        ("snli/dev.jsonl.gz", 2329, 2281, 2329, "5"),
        ("mnli/votes_dev.jsonl.xz", 2477, 2412, 2477, "5"),
        ("chaosnli/chaosNLI_snli_half.jsonl.gz", 742, 742, 0, "100"),
        ("mnli/train_20k.tsv.gz", 19_999, 19_999, 0, "1"),
        ("sick/SICK_trial.txt.gz", 500, 500, 0, "1"),
    ],
)
def test_real_corpora(cli, tmp_path, name, rows, with_gold, with_tree, commonest_votes):
    cli("prepare", "--dev", shared_data(name), "--out", tmp_path)
    record = json.loads((tmp_path / "corpus.json").read_text())
    dev = record["splits"]["dev"]
    assert record["labels"] == LABELS
    assert (dev["rows"], dev["rows_with_gold"], dev["rows_with_tree"]) == (
        rows,
        with_gold,
        with_tree,
    )
    assert max(dev["rows_by_votes"], key=dev["rows_by_votes"].get) == commonest_votes
