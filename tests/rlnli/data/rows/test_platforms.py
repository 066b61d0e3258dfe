"""Which column plays which role, and which of a platform's answers count."""

import logging

import pytest

from pipelines.readers.tables.pairs import read_pairs
from rlnli import InputError
from rlnli.data.rows import columns as column_module
from rlnli.data.rows.columns import ColumnChoices
from rlnli.data.rows.items import DASHES, MINUS_ONES, UNAVAILABLE, WITHDRAWN
from rlnli.data.rows.labels import LabelRules
from rlnli.data.rows.options import ReadOptions
from rlnli.data.rows.pairs import pairs_of
from rlnli.data.rows.row import mapping_row
from rlnli.support.notices import say_once
from tests.helpers import LABELS

E, N, C = LABELS
PAIR = {"premise": "p", "hypothesis": "h"}


def read(items, *, labelled=True, **columns):
    rows = (mapping_row(f"row {n}", item) for n, item in enumerate(items, start=1))
    options = ReadOptions(ColumnChoices(**columns), LabelRules() if labelled else None)
    return list(pairs_of(rows, options))


def table(header, *lines):
    return [dict(zip(header.split(","), line.split(","), strict=True)) for line in lines]


def withdrawn(**counts):
    return {WITHDRAWN.format(status): count for status, count in counts.items()}


@pytest.mark.parametrize("labelled", [True, False])
def test_the_log_names_the_columns_that_are_read(caplog, labelled):
    say_once.cache_clear()
    caplog.set_level(logging.INFO, "rlnli")
    read([PAIR | {"gold": E, "note": "x"}] * 2, labelled=labelled)
    assert caplog.text.count("first text: 'premise'; second text: 'hypothesis'") == 1
    assert ("gold label: 'gold'" in caplog.text) == labelled


@pytest.mark.parametrize(
    ("first", "second", "flag"),
    [
        ("premise", "sentence1", "text_a"),
        ("hypothesis", "claim", "text_b"),
        ("label", "gold", "label"),
    ],
)
def test_two_usual_names_must_agree(first, second, flag):
    row = PAIR | {"label": E}
    rows = [row | {second: row[first].upper()}, row | {second: ""}, row | {second: N}]
    assert len(read(rows[:2])) == 2
    with pytest.raises(InputError, match=f"row 3: '{first}' and '{second}'.*{flag[:4]}"):
        read(rows)
    pair = read(rows[2:], **{flag: second})[0]
    assert {"text_a": pair.text_a, "text_b": pair.text_b, "label": pair.gold}[flag] == N


@pytest.mark.parametrize("extra", ["question", "text", "answer"])
def test_a_plain_pair_is_read_beside_an_extra_column(extra):
    (pair,) = read([{extra: "other"} | PAIR | {"label": E}])
    assert pair.texts == ("p", "h")


@pytest.mark.parametrize(
    "names",
    ["premise hypothesis question answer", "s1 s2 text claim", "question text answer"],
)
def test_two_pairs_or_two_loose_names_are_refused(names):
    with pytest.raises(InputError, match="both usual names"):
        read([{name: name for name in names.split()}])


def test_names_that_only_look_like_rivals():
    scitail = {"sentence1": "p", "sentence2": "h", "sentence2_structure": "", "gold_label": E}
    assert read([scitail | {"question": "Why?", "answer": "So."}])[0].text_b == "h"
    votes = [PAIR | {"worker": who, "answer": E} for who in "ab"]
    assert read(votes)[0].votes == {E: 2} and len(read(votes, labelled=False)) == 2
    assert len(read([PAIR | {"label": E, "gold": N}], labelled=False)) == 1


def test_gold_beside_votes_is_told_by_who_disagrees():
    header = "s1,s2,worker,label,gold"
    (pair,) = read(table(header, f"p,h,a,{E},{C}", f"p,h,b,{N},{C}"))
    assert (pair.gold, pair.votes) == (C, {E: 1, N: 1})
    for second in (f"{E},{C}", f"{E},{N}"):
        with pytest.raises(InputError, match="'label' and 'gold'"):
            read(table(header, f"p,h,a,{E},{C}", f"p,h,b,{second}"))


@pytest.mark.parametrize(
    ("header", "good", "bad", "status"),
    [
        ("WorkerId,Answer.label,AssignmentStatus", "Submitted", "Rejected", "rejected"),
        ("WorkerId,Answer.label,AssignmentStatus,Reject", "Submitted,", "Submitted,x", "rejected"),
        ("ASSIGNMENT:worker_id,OUTPUT:label,ASSIGNMENT:status", "APPROVED", "EXPIRED", "expired"),
        ("_annotator_id,label,answer", "accept", "reject", "rejected"),
        ("_session_id,accept,answer", "accept", "ignore", "ignored"),
        ("annotator,label,status", "done", "Draft", "draft"),
    ],
)
def test_withdrawn_work_is_counted_and_replaces_no_vote(header, good, bad, status):
    lines = [f"p,h,a,{E},{good}", f"p,h,b,{N},{bad}", f"p,h,a,{N},{bad}", f"p,i,b,{N},{bad}"]
    first, second = read(table(f"premise,hypothesis,{header}", *lines))
    assert (first.ballots, first.left_out) == ([("a", E)], withdrawn(**{status: 2}))
    assert (second.votes, second.gold, second.row) == ({}, "", 4)


def test_a_label_that_prodigy_rejects_is_not_gold():
    row = {"text": "p", "claim": "h", "label": E, "_input_hash": 1}
    pairs = read([row | {"answer": answer} for answer in ("accept", "reject")])
    assert [(pair.text_b, pair.gold) for pair in pairs] == [("h", E), ("h", "")]


def test_a_status_that_is_about_something_else_withdraws_nothing():
    assert read([PAIR | {"label": E, "loan_status": "rejected"}])[0].gold == E


@pytest.mark.parametrize("saved", [list, str])
def test_argilla(saved):
    lists = {
        "nli.responses": [E, N, N],
        "nli.responses.users": ["a", "b", "c"],
        "nli.responses.status": ["submitted", "discarded", "draft"],
    }
    row = PAIR | {name: saved(values) for name, values in lists.items()}
    pair, unanswered = read([row, PAIR | dict.fromkeys(lists)])
    assert (pair.ballots, pair.left_out) == ([("a", E)], withdrawn(discarded=1, draft=1))
    assert not unanswered.votes
    with pytest.raises(InputError, match=r"several questions.*votes="):
        read([row | {"fluent.responses": ["yes"]}])
    with pytest.raises(InputError, match="not lists of one length"):
        read([row | {"nli.responses.users": ["a"]}])


@pytest.mark.parametrize("votes", [(), ("nli",)])
def test_label_studios_reviews_skips_and_drafts(votes):
    def answer(who, label, **more):
        result = {"from_name": "nli", "type": "choices", "value": {"choices": [label]}}
        return {"completed_by": who, "result": [result], **more}

    refused = [{"accepted": False}]
    annotations = [
        answer("a", E, reviews=refused, last_action="updated"),
        answer("b", N, reviews=refused),
        answer("c", N, last_action="rejected"),
        answer("d", N, was_cancelled=True),
    ]
    task = {"data": PAIR, "annotations": annotations, "drafts": [answer("e", N)]}
    (pair,) = read([task], votes=votes)
    assert pair.ballots == [("a", E)]
    assert pair.left_out == withdrawn(rejected=2, skipped=1, draft=1)
    with pytest.raises(InputError, match=r"no annotation answers 'nil'.*nli"):
        read([task], votes=("nil",))


def test_a_tasks_own_label_in_label_studios_csv_is_no_vote():
    header = "annotation_id,annotator,lead_time,id,s1,s2,label,nli"
    rows = table(header, f"1,a,2.0,7,p,h,{C},{E}", f"2,b,3.5,7,p,h,{C},{N}")
    with pytest.raises(InputError, match=r"'label' may be a field.*'nli'"):
        read(rows)
    with pytest.raises(InputError, match="'nli'"):  # No task has two annotators.
        read([rows[0] | {"label": N}, rows[1] | {"id": "8", "s2": "i", "label": E}])
    assert read(rows, label="nli")[0].votes == {E: 1, N: 1}
    assert read([row | {"nli": "news"} for row in rows])[0].votes == {C: 2}


@pytest.mark.parametrize(
    ("header", "texts"),
    [
        ("Input.premise1,Input.hypothesis1,Input.premise2,Input.hypothesis2", "p,h,p,i"),
        ("Input.sentence1_1,Input.sentence2_1,Input.sentence1_2,Input.sentence2_2", "p,h,p,i"),
        ("Input.question1,Input.answer1,Input.question2,Input.answer2", "p,h,p,i"),
        ("Input.premise,Input.hypothesis_1,Input.hypothesis_2", "p,h,i"),
    ],
)
def test_an_mturk_row_of_several_items(tmp_path, header, texts):
    lines = [f"HITId,WorkerId,{header},Answer.label1,Answer.label2"]
    lines += [f"H,{who},{texts},{E},{second}" for who, second in (("a", N), ("b", C))]
    (tmp_path / "a.csv").write_text("\n".join(lines))
    pairs = read_pairs(tmp_path / "a.csv", ReadOptions(rules=LabelRules()))
    assert [(pair.id, pair.texts, pair.votes) for pair in pairs] == [
        ("H-1", ("p", "h"), {E: 2}),
        ("H-2", ("p", "i"), {N: 1, C: 1}),
    ]
    (tmp_path / "a.csv").write_text("\n".join([*lines, f"H,c,{texts},{E}"]))
    with pytest.raises(InputError, match=r"line 4: \d fields"):
        list(read_pairs(tmp_path / "a.csv", ReadOptions(rules=LabelRules())))


def test_two_numbered_texts_are_one_item_and_unread_ones_are_named():
    (pair,) = read(table("WorkerId,Input.sentence1,Input.sentence2,Answer.label", f"a,p,h,{E}"))
    assert (pair.texts, pair.votes) == (("p", "h"), {E: 1})
    (pair,) = read(table("p1,h1,p2,h2", "p,h,q,i"), text_a="p1", text_b="h1")
    assert pair.columns["other numbered texts, which are not read"] == ("p2", "h2")


@pytest.mark.parametrize(
    "ids", [("7", "7", "7.0"), ("", "7", "7"), ("7", "007", "nan"), ("A-1", "A-1", "a 1")]
)
def test_an_id_that_is_blank_or_spelt_otherwise_splits_no_item(ids):
    lines = [f"{id_},p,h,{who},{E}" for id_, who in zip(ids, "abc", strict=True)]
    pairs = read(table("item,s1,s2,worker,label", *lines, f"8,p,h,a,{N}", f"8,p,h,b,{N}"))
    assert [(pair.row, pair.votes) for pair in pairs] == [(1, {E: 3}), (4, {N: 2})]


def test_a_row_without_texts_never_replaces_its_annotators_vote_above():
    pairs = read(table("s1,s2,worker,label", f"p,h,a,{E}", f",,b,{E}", f",,a,{N}"))
    assert [(pair.text_a, pair.votes) for pair in pairs] == [("p", {E: 2}), ("", {N: 1})]


@pytest.mark.parametrize(
    "header", ["annotator1,label1,annotator2,label2", "rater_1_id,rater_1_answer,worker2,rating2"]
)
def test_names_beside_numbered_votes_are_their_annotators(header):
    (pair,) = read(table(f"s1,s2,{header}", "p,h,Ann,yes,Bo,no"))
    assert pair.ballots == [("Ann", "yes"), ("Bo", "no")]


def test_every_cell_that_gives_no_vote_is_counted_unless_blank():
    (pair,) = read([PAIR | {"votes": [E, "", None, "-", -1, "N/A", "#REF!"], "label": "#N/A"}])
    assert (pair.votes, pair.left_out) == ({E: 1}, {DASHES: 1, MINUS_ONES: 1, UNAVAILABLE: 3})


def test_a_row_keeps_its_true_position(tmp_path):
    (tmp_path / "a.csv").write_text("s1,s2\np,h\n,\ns1,s2\np,i\n")
    assert [pair.row for pair in read_pairs(tmp_path / "a.csv", ReadOptions())] == [1, 4]


@pytest.mark.parametrize("is_dense", [False, True])
def test_the_work_on_names_grows_with_the_annotators_and_not_their_square(is_dense):
    names = [f"w{n}" for n in range(300)]
    empty = dict.fromkeys(names, "") if is_dense else {}
    column_module.column_key.cache_clear()
    pairs = read([PAIR | empty | {name: E} for name in names], votes=tuple(names))
    assert [pair.ballots for pair in pairs] == [[(name, E)] for name in names]
    calls = column_module.column_key.cache_info()
    assert calls.hits + calls.misses < 200 * len(names)


@pytest.mark.parametrize(
    ("column", "stands", "falls", "status"),
    [
        ("status", "submitted", "Discarded", "discarded"),
        ("status", "", "Rejected by reviewer", "rejected"),
        ("state", "done", "DRAFTED", "draft"),
        ("response_status", "submitted", "cancelled", "skipped"),
        ("was_cancelled", "False", "True", "skipped"),
        ("RejectionTime", "", "Mon Jan 1", "rejected"),
        ("answer", "accept", "Reject", "rejected"),
    ],
)
def test_a_status_counts_without_an_annotator_or_a_platforms_keys(column, stands, falls, status):
    kept, lost = read([PAIR | {"label": E, column: said} for said in (stands, falls)])
    assert (kept.gold, kept.left_out) == (E, {})
    assert (lost.gold, lost.votes, lost.left_out) == ("", {}, withdrawn(**{status: 1}))


def test_an_answer_is_a_text_unless_every_one_is_prodigys():
    rows = table("question,answer,label", "q,ignore,1", "q,It is blue.,0")
    assert [pair.text_b for pair in read(rows)] == ["ignore", "It is blue."]
    with pytest.raises(InputError, match="no column for the second text"):
        read(rows[:1])


@pytest.mark.parametrize(
    "names",
    [("{}", "{}2"), ("{}", "{}_1"), ("q1_{}", "q2_{}"), ("item1.{}", "item2.{}")],
)
def test_mturk_items_are_read_however_they_are_numbered(names):
    stems = [("Input", "premise"), ("Input", "hypothesis"), ("Answer", "label")]
    header = ",".join(f"{kind}.{name.format(stem)}" for name in names for kind, stem in stems)
    pairs = read(table(f"HITId,WorkerId,{header}", f"h,w,p,h,{E},q,i,{N}"))
    assert [(pair.text_a, pair.votes) for pair in pairs] == [("p", {E: 1}), ("q", {N: 1})]


@pytest.mark.parametrize("rival", ["true_label", "ground_truth", "labels"])
def test_another_gold_column_must_agree(rival):
    with pytest.raises(InputError, match=f"'label' and '{rival}' are both"):
        read([PAIR | {"label": E, rival: N}])


def test_a_retyped_text_under_one_id_is_the_same_item():
    rows = table("id,annotator,premise,hypothesis,label", f"0,a,P,H.,{E}", f"0,b,P,h,{N}")
    assert [(pair.text_b, pair.votes) for pair in read(rows)] == [("H.", {E: 1, N: 1})]


def test_a_text_whose_key_is_left_out_is_blank():
    assert [pair.text_b for pair in read([PAIR, {"premise": "p"}], labelled=False)] == ["h", ""]
