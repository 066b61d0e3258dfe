import json
import re

import pytest

from rlnli.corpus.storage import open_corpus
from tests.helpers import LABELS, write_jsonl

E, N, C = LABELS
HEADER = "premise,hypothesis,annotator,label\n"


@pytest.fixture
def corpus(cli, tmp_path):
    files = {
        "ann": f"p,<b>h</b>,Ann,{E}\np,i,Ann,{E}\np,j,Ann,{N}\np,j,Ann,{C}\np,k,Ann,unsure\n",
        "others": f"p,<b>h</b>,Bo,{N}\np,i,Bo,{E}\np,i,Cy,{C}\np,j,bo,{C}\n",
    }
    for name, rows in files.items():
        (tmp_path / f"{name}.csv").write_text(HEADER + rows)
    flags = [f"--train={tmp_path / name}.csv" for name in files] + ["--annotator=annotator"]
    assert "unknown label 'unsure'" in cli("prepare", *flags, "--out", tmp_path / "c", status=2).err
    cli("prepare", *flags, "--ignore-label", "unsure", "--out", tmp_path / "c")
    return tmp_path / "c"


def test_annotators_files_are_joined_and_their_ids_kept(corpus):
    train = open_corpus(corpus)["train"]
    assert list(train["votes"]) == [[1, 1, 0], [2, 0, 1], [0, 0, 2], [0, 0, 0]]
    assert list(train["label"]) == [-1, 0, 2, -1]
    assert train[2]["annotator_votes"] == [{"annotator": who, "label": 2} for who in ("Ann", "Bo")]


def test_the_card_has_alpha_the_annotators_and_the_disputes(cli, corpus):
    card = (corpus / "README.md").read_text()
    # 7 votes, 3 + 1 + 3 by label: 1 - (4 / 7) / (30 / 42).
    assert "| Krippendorff's alpha | 0.200 |" in card and "| Of those, tied | 1 |" in card
    assert "| Bo | 3 | 3 | 50.0% | 97.9% |\n| Cy | 1 | 1 | 0.0% | 99.0% |" in card
    assert card.index(r"\<b\>h\</b\> | entailment 1, neutral 1") < card.index("| i | entailment 2")
    assert "| j |" not in card and "later vote on the item replaces | 1 |" in card
    assert len(json.loads(cli("inspect", corpus, "--json").out)["annotators"]) == 3


def test_unlabelled_pairs_go_to_train_unless_they_would_leak(cli, tmp_path):
    labelled, more = tmp_path / "labelled.csv", tmp_path / "more.csv"
    labelled.write_text(
        "s1,s2,label,group_id\n" + "".join(f"p{n},h,{LABELS[n % 3]},g{n}\n" for n in range(10))
    )
    more.write_text("s1,s2,label\n" + "".join(f"p{n},new,junk\n" for n in range(12)))
    arguments = "--train", labelled, "--unlabelled", more, "--split", "80/20"
    assert "2 unlabelled rows" in cli("prepare", *arguments, "--out", tmp_path / "c").out
    corpus = open_corpus(tmp_path / "c")
    assert corpus.num_rows == {"train": 18, "dev": 2}
    assert not set(corpus["train"]["text_a"]) & set(corpus["dev"]["text_a"])
    assert corpus["train"][-1]["votes"] == [0, 0, 0]


@pytest.fixture
def prepare(cli, tmp_path):
    """Prepare a file of ``header`` and ``lines``, which gain a pair of texts each."""

    def run(header, lines, *flags, status=0):
        rows = "".join(f"p{n}\th\t{line}\n" for n, line in enumerate(lines))
        (tmp_path / "a.tsv").write_text(f"s1\ts2\t{header}\n{rows}".replace(" | ", "\t"), "utf-8")
        arguments = "--train", tmp_path / "a.tsv", *flags, "--out", tmp_path / "c"
        output = cli("prepare", *arguments, status=status)
        return output.err if status else open_corpus(tmp_path / "c")["train"]

    return run


def golds(train):
    names = train.features["label"].names
    return [None if label < 0 else names[label] for label in train["label"]]


@pytest.mark.parametrize(
    ("header", "lines", "expected"),
    [
        ("label", ["-1", "+1", "1"], ["-1", "1", "1"]),
        ("label", ["-2", "\u22121", "0"], ["-2", "-1", "0"]),
        ("rater1 | rater2 | rater3", ["-1 | -1 | 1", "0 | 0 | 1"], ["-1", "0"]),
        ("label", ["0", "1", "2", "-1"], ["0", "1", "2", None]),
        ("vote1 | vote2 | vote3", ["-1 | -1 | good", "bad | bad | good"], ["good", "bad"]),
    ],
)
def test_minus_one_is_a_label_on_a_scale_and_counted_elsewhere(
    prepare, tmp_path, header, lines, expected
):
    assert golds(prepare(header, lines)) == expected
    card = (tmp_path / "c" / "README.md").read_text("utf-8")
    assert ("votes and labels of -1" in card) == ("-1" not in expected)
    assert "train: a.tsv (first text: 's1'; second text: 's2'; " in card


def test_predictions_are_scored_on_a_scale_with_minus_one(cli, tmp_path):
    rows = [{"s1": f"p{n}", "s2": "h", "label": label} for n, label in enumerate([-1, -1, 1, 1])]
    said = write_jsonl(tmp_path / "said.jsonl", [{"prediction": n} for n in (-1, 1, 1, 1)])
    scores = json.loads(
        cli("evaluate", said, write_jsonl(tmp_path / "a.jsonl", rows), "--json").out
    )
    assert (scores["n"], scores["accuracy"]) == (4, 0.75)


@pytest.mark.parametrize(
    ("header", "lines", "flags", "message"),
    [
        *(
            ("label", ["yes", "no", word], [], "line 4: unknown label.*--ignore-label=.*--labels")
            for word in ("Not_Sure", "I don\u2019t know!", "idk", "??", "None", "can't decide")
        ),
        ("label", ["-1", "-2", "1", "about 2"], [], "line 5: unknown label 'about 2'"),
        ("label", ["1", "2", "1-2"], [], "line 4: unknown label '1-2'"),
        ("label", ["1", "4", "3+"], [], "line 4: unknown label '3"),
        ("label", ["4", "3.5", "1"], [], "line 3: '3.5' is a score"),
        ("label", ["sport", "art", "sport;money"], [], "line 4: 'sport;money' joins"),
        ("label", ["sport", "art", "art, sport"], [], "line 4: 'art, sport' joins"),
        ("vote1 | vote2", ["-1 | 0", "2 | 1"], [], "--labels=-1,0,1,2 or --ignore-label=-1"),
        ("yes | no", ["3 | 1", "0 | 2"], ["--votes", "yes", "no"], "counts.*--labels yes,no"),
        (
            "cat | dog",
            [f"{n % 5} | {5 - n % 5 - n // 9}" for n in range(10)],
            ["--votes", "cat", "dog"],
            "counts.*--labels cat,dog",
        ),
        ("rater1 | rater2", ["Ann | Bo", "Bo | Cy"] * 4, [], "may hold names"),
    ],
)
def test_what_is_seldom_a_class_is_refused(prepare, header, lines, flags, message):
    assert re.search(message, prepare(header, lines, *flags, status=2))


@pytest.mark.parametrize(
    ("header", "lines", "flags", "expected"),
    [
        ("label", ["yes", "unknown"], ["--labels", "yes,unknown"], ["yes", "unknown"]),
        ("label", ["1", "2", "3+"], [], ["1", "2", "3+"]),
        ("label", ["<1", "1", "2", "3", "4-6"], [], ["<1", "1", "2", "3", "4-6"]),
        ("label", ["yes", "2"], ["--label-map", "2=none"], ["yes", "none"]),
        ("label", ["sci/tech", "world", "#N/A"], [], ["sci/tech", "world", None]),
        ("a | b", ["1 | 1", "4 | 4"] * 5, ["--votes", "a", "b"], ["1", "4"] * 5),
    ],
)
def test_classes_that_are_asked_for_or_plain_are_kept(prepare, header, lines, flags, expected):
    assert golds(prepare(header, lines, *flags)) == expected


@pytest.mark.parametrize("form", ["list", "plain", "named"])
def test_a_file_for_each_annotator(cli, tmp_path, form):
    flags = ["--out", tmp_path / "c"]
    for number, (who, labels) in enumerate({"ann": (E, N), "bo": (E, C), "cy": (N, C)}.items()):
        rows = [
            {"id": 10 * number + n, "s1": "p", "s2": f"h{n}"}
            | {"label": [label] if form == "list" else label}
            | ({"annotator": who} if form == "named" else {})
            for n, label in enumerate(labels)
        ]
        flags += ["--train", write_jsonl(tmp_path / f"{who}.jsonl", rows)]
    if form == "plain":
        assert "--votes 'label'" in cli("prepare", *flags, status=2).err
        flags += ["--votes", "label"]
    cli("prepare", *flags)
    train = open_corpus(tmp_path / "c")["train"]
    assert list(train["votes"]) == [[2, 1, 0], [0, 1, 2]]
    assert [vote["annotator"] for vote in train[0]["annotator_votes"]] == ["ann", "bo", "cy"]
    assert "cy.jsonl (first text" in (tmp_path / "c" / "README.md").read_text("utf-8")


def test_rows_of_votes_without_a_usual_annotator_are_not_gold_rows(cli, tmp_path):
    votes = [("h", E), ("h", E), ("i", N), ("h", C), ("i", N)]
    rows = [{"s1": "p", "s2": text, "label": label} for text, label in votes]
    flags = ["--train", write_jsonl(tmp_path / "a.jsonl", rows), "--out", tmp_path / "c"]
    assert "--annotator" in cli("prepare", *flags, status=2).err
    cli("prepare", *flags, "--votes", "label")
    train = open_corpus(tmp_path / "c")["train"]
    assert list(train["votes"]) == [[2, 0, 1], [0, 2, 0]]
    assert list(train["id"]) == ["a.jsonl:1", "a.jsonl:3"]
