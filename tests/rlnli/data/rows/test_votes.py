"""The same votes, in each form that teams keep them in."""

import json

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipelines.readers.tables.pairs import read_pairs
from rlnli import InputError
from rlnli.data.rows.columns import ColumnChoices
from rlnli.data.rows.items import IGNORED, REPEATED
from rlnli.data.rows.labels import LabelRules
from rlnli.data.rows.options import ReadOptions
from rlnli.support.notices import say_once
from tests.helpers import LABELS, write_jsonl

E, N, C = LABELS
BALLOTS = {("p", "h"): [("Ann", E), ("Bo", N), ("Cy", E)], ("p", "i"): [("Ann", C), ("Cy", C)]}
LONG = f"7,p,h,Ann,{E}\n8,p,i,Ann,{C}\n7,p,h,Bo,{N}\n7,p,h,Cy,{E}\n8,p,i,Cy,{C}\n"


def read(path, content=None, *, renames=(), ignored=(), sheet=None, **columns):
    if content is not None:
        path.write_text(content)
    options = ReadOptions(ColumnChoices(**columns), LabelRules(renames, ignored), sheet=sheet)
    return list(read_pairs(path, options))


def ballots(pairs):
    assert len({(pair.text_a, pair.text_b) for pair in pairs}) == len(pairs)
    return {(pair.text_a, pair.text_b): pair.ballots for pair in pairs}


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def task(number, texts, votes, question="relation"):
    annotations = [
        {
            "completed_by": {"id": 1, "email": who} if number else who,
            "was_cancelled": False,
            "result": [
                {"from_name": "why", "type": "textarea", "value": {"text": ["Because."]}},
                {"from_name": question, "type": "choices", "value": {"choices": [label.title()]}},
            ],
        }
        for who, label in votes
    ]
    annotations.append({"completed_by": 9, "was_cancelled": True, "result": []})
    data = dict(zip(("premise", "hypothesis"), texts, strict=True))
    return {"id": number, "data": data, "annotations": annotations, "predictions": annotations}


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("item,premise,hypothesis,annotator,label\n" + LONG, {}),
        ("HITId,Input.premise,Input.hypothesis,WorkerId,Answer.label\n" + LONG, {}),
        ("n,s1,s2,who,said\n" + LONG, {"annotator": "who", "label": "said"}),
        ("n,s1,s2,who,said\n" + LONG, {"annotator": "who", "votes": ("said",), "id": "n"}),
        (  # The ids number the votes.
            "id,s1,s2,rater,vote\n"
            + "".join(f"{n}{line[1:]}\n" for n, line in enumerate(LONG.splitlines())),
            {},
        ),
        (  # The texts stand once.
            f"id,s1,s2,coder,choice\n7,p,h,Ann,{E}\n,,,Bo,{N}\n8,p,i,Ann,{C}\n7,,,Cy,{E}\n8,,,Cy,{C}",
            {},
        ),
        (f"s1,s2,Ann,Bo,Cy\np,h,{E},{N},{E}\np,i,{C},,{C}\n", {"votes": ("ann", "bo", "cy")}),
    ],
    ids=range(7),
)
def test_a_row_for_each_vote_or_a_column_for_each_annotator(tmp_path, content, columns):
    assert ballots(read(tmp_path / "a.csv", content, **columns)) == BALLOTS


@pytest.mark.parametrize("cell", [dict, lambda own: [{"annotator": a, "label": b} for a, b in own]])
def test_a_cell_that_names_its_annotators(tmp_path, cell):
    rows = [{"s1": a, "s2": b, "votes": cell(own)} for (a, b), own in BALLOTS.items()]
    assert ballots(read(write_jsonl(tmp_path / "a.jsonl", rows))) == BALLOTS


def test_snlis_numbered_labels_are_not_people(tmp_path):
    content = f"s1,s2,label1,label2\np,h,{E},{N}\n"
    assert read(tmp_path / "a.csv", content)[0].ballots == []
    assert len(read(tmp_path / "a.csv", content.replace("label", "rater"))[0].ballots) == 2


def test_label_studio(tmp_path):
    tasks = [task(number, *item) for number, item in enumerate(BALLOTS.items())]
    assert ballots(read(tmp_path / "a.json", json.dumps(tasks))) == BALLOTS
    tasks.append(task(2, ("p", "j"), [("Ann", "fluent")], "quality"))
    with pytest.raises(InputError, match=r"item 3.*relation, quality.*votes="):
        read(tmp_path / "a.json", json.dumps(tasks))
    assert ballots(read(tmp_path / "a.json", votes=("relation",))) == BALLOTS | {("p", "j"): []}
    assert len(list(read_pairs(tmp_path / "a.json", ReadOptions()))) == 3


def test_a_workbook_with_a_title_gaps_and_other_sheets(tmp_path):
    rows = [
        ["Batch 7"],
        [],
        *(line.split(",") for line in f"id,s1,s2,worker,label\n{LONG}".split()),
    ]
    rows.insert(5, [])
    path = workbook(tmp_path / "a.xlsx", Notes=[["Read me"]], Votes=rows)
    assert ballots(read(path)) == BALLOTS
    workbook(path, Old=rows[:4], Votes=rows)
    with pytest.raises(InputError, match=r"Old, Votes all fit.*--sheet"):
        read(path)
    assert ballots(read(path, sheet="votes")) == BALLOTS


def test_a_workbooks_numbers_read_as_typed_and_its_faults_name_their_row(tmp_path):
    rows = [["s1", "s2", "label"], [1984, "007", 1.0], [], [0.5, "x"]]
    pairs = read(workbook(tmp_path / "a.xlsx", A=rows))
    assert [(p.text_a, p.text_b, p.gold) for p in pairs] == [("1984", "007", "1"), ("0.5", "x", "")]
    with pytest.raises(InputError, match="sheet 'A', row 5: 4 fields"):
        read(workbook(tmp_path / "a.xlsx", A=[*rows, ["a", "b", "c", "d"]]))


def test_an_annotators_last_answer_stands_even_if_it_is_unsure(tmp_path):
    content = (
        f"s1,s2,worker,label\np,h,Ann,{E}\np,h,Bo,{E}\np,h,ann ,{N}\np,h,Bo,unsure\np,h,Ann,\n"
    )
    (pair,) = read(tmp_path / "a.csv", content, ignored=["unsure"])
    assert (pair.votes, pair.left_out) == ({N: 1}, {REPEATED: 2, IGNORED: 1})


def test_a_gold_label_beside_the_votes_is_kept(tmp_path):
    content = f"s1,s2,worker,label,gold_label\np,h,Ann,{E},\np,h,Bo,{E},{N}\n"
    (pair,) = read(tmp_path / "a.csv", content)
    assert (pair.gold, pair.votes) == (N, {E: 2})


def test_prediction_keeps_every_row(tmp_path):
    (tmp_path / "a.csv").write_text("item,premise,hypothesis,annotator,label\n" + LONG)
    assert len(list(read_pairs(tmp_path / "a.csv", ReadOptions()))) == 5


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        (f"s1,s2,{E},{N},{C}\np,h,5,0,0\np,i,3,2,\n", {}),
        (f"s1,s2,p_{E},p_{N},p_{C}\np,h,1.0E+00,0,NaN\np,i,6e-1,0.4,0\n", {}),
        (f"s1;s2;{E};{N};{C}\np;h;1;0;0\np;i;0,60;0,40;0\n", {}),
        (f"s1,s2,{E},{N},{C}\np,h,100%,0%,0%\np,i,60 %,40%,0\n", {}),
        (f"s1,s2,{E},{N},{C},n votes\np,h,100,0,0,5\np,i,60,40,0,5\n", {}),
        (
            f"s1,s2,{E} share,{N} share\np,h,1,0\np,i,.6,.4\n",
            {"votes": (f"{E} share", f"{N} share")},
        ),
        (
            f"s1\ts2\tvotes\np\th\t{{'{E}': 1.0}}\np\ti\t{{'{E}': 0.6, '{N}': 0.4}}\n",
            {"vote_count": "5"},
        ),
    ],
    ids=range(7),
)
def test_counts_and_shares(tmp_path, content, columns):
    pairs = read(tmp_path / "a.csv", content, **columns)
    assert [pair.votes for pair in pairs] == [{E: 5}, {E: 3, N: 2}]


@given(st.lists(st.lists(st.integers(0, 9), min_size=3, max_size=3).filter(any), min_size=1))
def test_rounded_shares_give_back_their_counts(tmp_path_factory, counts):
    lines = [f"p,h,{','.join(f'{n / sum(own):.2f}' for n in own)},{sum(own)}\n" for own in counts]
    path, content = tmp_path_factory.getbasetemp() / "shares.csv", "".join(lines)
    pairs = read(path, f"s1,s2,{E},{N},{C},n_votes\n{content}")
    assert [[pair.votes[label] for label in LABELS] for pair in pairs] == counts
    for pair, own in zip(read(path, f"s1,s2,{E},{N},{C},other\n{content}"), counts, strict=True):
        shares = [pair.votes[label] / pair.votes.total() for label in LABELS]
        assert shares == pytest.approx([n / sum(own) for n in own], abs=0.025)


def test_an_unsure_column_is_counted_before_it_is_left_out(tmp_path):
    content = f"s1,s2,{E},{N},unsure\np,h,0.5,0.25,0.25\n"
    (pair,) = read(tmp_path / "a.csv", content, votes=(E, N, "unsure"), ignored=["unsure"])
    assert (pair.votes, pair.left_out[IGNORED]) == ({E: 2, N: 1}, 1)


@pytest.mark.parametrize(
    ("content", "columns", "message"),
    [
        (f"s1,s2,{E},{N},{C}\np,h,0.5,0.2,0\n", {}, "line 2.*add up to 0.7"),
        (f"s1,s2,{E},{N},{C}\np,h,-1,2,0\n", {}, "line 2: '-1' is no share"),
        (f"s1,s2,{E},{N},{C}\np,h,0.5,0.5,0\n", {"vote_count": "3"}, "3 votes cannot give"),
        (f"s1,s2,worker,said,gold\np,h,a,{N},{E}\np,h,b,{C},{E}\n", {}, "not clear which.*votes="),
        (f"id,s1,s2,who,label\n1,p,h,a,{E}\n1,p,i,b,{E}\n", {"annotator": "who"}, "3.*other texts"),
        (f"s1,s2,worker,vote,gold\np,h,a,{E},{E}\np,h,b,{E},{N}\n", {}, "line 3.*another gold"),
        (
            f"s1\ts2\tworker\tvote\np\th\ta\t['{E}', '{N}']\n",
            {"annotator": "worker"},
            "line 2.*holds one label",
        ),
    ],
    ids=range(7),
)
def test_votes_that_cannot_be_read_name_their_line(tmp_path, content, columns, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path / "a.csv", content, **columns)


def test_a_label_is_the_same_however_its_accents_are_encoded(tmp_path):
    (tmp_path / "a.csv").write_bytes("s1,s2,vote1,vote2\np,h,caf\u00e9,cafe\u0301\n".encode())
    assert read(tmp_path / "a.csv")[0].votes == {"café": 2}


def test_a_row_for_each_item_may_say_who_labelled_it(tmp_path):
    rows = f"u1,7,p,h,{E},a,4\nu2,7,p,i,{N},b,5\nu3,7,,,{C},b,5\n"
    pairs = read(tmp_path / "a.csv", f"id,task_id,s1,s2,gold_label,worker,rating\n{rows}")
    assert [(pair.id, pair.gold) for pair in pairs] == [("u1", E), ("u2", N), ("u3", C)]


def test_a_row_pasted_twice_does_not_make_ids_of_votes_into_items(tmp_path):
    content = f"id,s1,s2,worker,label\n1,p,h,a,{E}\n2,p,h,b,{N}\n2,p,h,b,{N}\n"
    assert [pair.votes for pair in read(tmp_path / "a.csv", content)] == [{E: 1, N: 1}]


@pytest.mark.parametrize(
    ("content", "votes"),
    [("s1,s2,0,1,2\np,h,0,0,1\n", "012"), ("s1\ts2\tv\np\th\t{'a': 0, 'b': 0, 'x': 1}\n", "v")],
)
def test_numbers_that_the_label_map_names_are_labels(tmp_path, content, votes):
    renames = [f"0={E},1={N},2={C}"]
    (pair,) = read(tmp_path / "a.csv", content, renames=renames, votes=tuple(votes))
    assert pair.votes == {E: 2, N: 1} and len(pair.ballots) == 3


@pytest.mark.parametrize(("prefix", "count"), [("", "3"), ("percent ", None)])
def test_whole_percentages(tmp_path, prefix, count):
    content = f"s1,s2,{prefix}{E},{prefix}{N},{prefix}{C}\np,h,67,33,0\np,i,33,33,33\n"
    pairs = read(tmp_path / "a.csv", content, vote_count=count)
    assert [pair.votes for pair in pairs] == [{E: 2, N: 1}, {E: 1, N: 1, C: 1}]


@pytest.mark.parametrize(
    ("content", "votes", "warning"),
    [
        ("s1,s2,a,b\np,h,0.5,0.5\n", "ab", "look like shares"),
        (f"s1,s2,label,{E},{N},{C}\np,h,{E},3,2,0\n", "", "are not read"),
    ],
)
def test_what_may_be_votes_is_not_passed_over_in_silence(tmp_path, caplog, content, votes, warning):
    say_once.cache_clear()
    read(tmp_path / "a.csv", content, votes=tuple(votes))
    assert warning in caplog.text


def test_a_label_that_a_task_came_with_is_no_vote(tmp_path):
    tasks = [task(0, ("p", "h"), [("Ann", E)], "label"), task(1, ("p", "i"), [], "label")]
    for own in tasks:
        own["data"]["label"] = C
    pairs = read(tmp_path / "a.json", json.dumps(tasks), votes=("label",))
    assert [pair.votes for pair in pairs] == [{E: 1}, {}]
