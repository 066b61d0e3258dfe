import json

import pytest

from pipelines.corpus import open_corpus
from tests.helpers import LABELS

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
    assert "| Cy | 1 | 1 | 0.0% |\n| Ann | 3 | 3 | 50.0% |\n| Bo | 3 | 3 | 50.0% |" in card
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
