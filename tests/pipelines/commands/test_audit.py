"""``rlnli audit`` and ``rlnli.audit``."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import rlnli
from rlnli.errors import InputError
from tests.helpers import LABELS, VERBS, toy_pairs

PEOPLE = ["ann", "bo", "cy", "guesser"]
N_ITEMS = 60


@pytest.fixture(scope="module")
def votes():
    """The verb decides the label. Three people mostly know it."""
    chance, rows = np.random.default_rng(0), []
    for item in range(N_ITEMS):
        texts = {"premise": f"The owl runs {item}y.", "hypothesis": f"A owl {VERBS[item % 3]}"}
        for who in PEOPLE:
            at = chance.integers(3) if who == "guesser" or chance.random() < 0.25 else item % 3
            rows.append({"item": f"{item:03}", **texts, "worker": who, "label": LABELS[at]})
    return pd.DataFrame(rows)


@pytest.fixture(scope="module")
def bare(votes):
    return votes[["item", "worker", "label"]]


def read(path):
    return pd.read_csv(path, dtype={"item": str, "annotator": str}, keep_default_na=False)


def truth(items):
    return [LABELS[int(item) % 3] for item in items["item"]]


def wide(votes, *others):
    return votes.pivot(index=["item", *others], columns="worker", values="label").reset_index()


def page_data(html):
    return json.loads(re.search(r'id="data">(.*?)</script>', html, re.DOTALL)[1])


def test_it_writes_two_ordered_tables_and_a_page_with_the_same_figures(cli, bare, tmp_path):
    bare.to_csv(tmp_path / "votes.csv", index=False)
    said = cli("audit", tmp_path / "votes.csv", "--out", out := tmp_path / "audit").out
    assert "60 items have 240 votes by 4 annotators" in said
    assert {path.name for path in out.iterdir()} == {"items.csv", "annotators.csv", "index.html"}
    items, people = read(out / "items.csv"), read(out / "annotators.csv")
    shares = [f"p_{label}" for label in LABELS]
    assert list(items)[:6] == ["item", "consensus", "confidence", *shares]
    assert sorted(items["item"]) == sorted(set(bare["item"]))
    assert items["confidence"].is_monotonic_increasing
    assert list("p_" + items["consensus"]) == list(items[shares].idxmax(axis=1))
    assert people["annotator"][0] == "guesser" and (people["votes"] == N_ITEMS).all()
    assert people["reliability"].is_monotonic_increasing
    assert (
        people["reliability"].between(people["reliability_low"], people["reliability_high"]).all()
    )
    np.testing.assert_allclose(items[shares], rlnli.audit(bare).items[shares], atol=1e-6)

    data = page_data((out / "index.html").read_text())
    assert [item["id"] for item in data["items"]] == list(items["item"])
    shown = {
        (item["id"], data["annotators"][who]["name"], LABELS[label])
        for item in data["items"]
        for who, label, _ in item["votes"]
    }
    assert shown == set(bare.itertuples(index=False, name=None))
    assert "already exists" in cli("audit", tmp_path / "votes.csv", "--out", out, status=2).err


def label_studio(bare):
    def annotation(vote):
        result = {"type": "choices", "from_name": "q", "value": {"choices": [vote.label]}}
        return {"completed_by": vote.worker, "result": [result]}

    return [
        {"id": item, "data": {"image": "x.png"}, "annotations": [*map(annotation, of.itertuples())]}
        for item, of in bare.groupby("item")
    ]


LAYOUTS = {
    "a column each": lambda votes, bare: (wide(bare), {"votes": PEOPLE}),
    "a column each, with texts": lambda votes, bare: (
        wide(votes, "premise", "hypothesis"),
        {"votes": PEOPLE},
    ),
    "single texts": lambda votes, bare: (bare.assign(text=votes["hypothesis"]), {"text": "text"}),
    "other names": lambda votes, bare: (
        bare.set_axis(["question", "by", "answer"], axis=1),
        {"id": "question", "annotator": "by", "label": "answer"},
    ),
    "a table each": lambda votes, bare: ([part for _, part in bare.groupby("worker")], {}),
    "Label Studio": lambda votes, bare: (label_studio(bare), {}),
    "a corpus": lambda votes, bare: (rlnli.prepare(votes, split="60/20/20"), {}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_answers_under_the_same_ids(votes, bare, layout):
    data, keywords = LAYOUTS[layout](votes, bare)
    found, expected = (
        audit.items.set_index("item")["confidence"].sort_index()
        for audit in (rlnli.audit(data, votes_only=True, **keywords), rlnli.audit(bare))
    )
    pd.testing.assert_series_equal(found, expected, atol=1e-3)


def test_a_row_without_an_id_has_its_number_unless_it_is_one_vote(bare):
    items = rlnli.audit(wide(bare).drop(columns="item"), votes=PEOPLE).items
    assert sorted(map(int, items["item"])) == list(range(1, N_ITEMS + 1))
    with pytest.raises(InputError, match="no column for the item's id"):
        rlnli.audit(bare.drop(columns="item"))


def test_with_texts_a_model_is_trained_and_mends_the_votes(votes, tiny_bert):
    few = votes[votes["worker"].isin(["ann", "guesser"])]
    alone, helped = rlnli.audit(few, votes_only=True).items, rlnli.audit(few).items
    assert "model" not in alone
    assert (helped["consensus"] == truth(helped)).mean() > (
        alone["consensus"] == truth(alone)
    ).mean()
    read_too = rlnli.audit(few, backbone=str(tiny_bert)).items
    assert not np.allclose(read_too["confidence"], helped["confidence"])


def test_a_given_model_is_not_asked_about_what_it_was_trained_on(votes, bare, esim_run, caplog):
    items = rlnli.audit(votes, model=esim_run).items
    assert list(items["model"]) == truth(items) == list(items["consensus"])
    seen, mixed = toy_pairs(96)[0], votes.copy()
    mixed.loc[mixed["item"] == "000", ["premise", "hypothesis"]] = seen["text_a"], seen["text_b"]
    items = rlnli.audit(mixed, model=esim_run).items
    assert list(items["item"][items["model"].isna()]) == ["000"]
    assert "trained on 1 of the 60 items" in caplog.text
    with pytest.raises(InputError, match="needs texts"):
        rlnli.audit(bare, model=esim_run)
    with pytest.raises(InputError, match="The votes have the label 'x"):
        rlnli.audit(votes.assign(label="x" + votes["label"].str[0]), model=esim_run)


def test_known_answers_stand_whether_they_come_in_a_file_or_beside_the_votes(cli, bare, tmp_path):
    bare.to_csv(tmp_path / "votes.csv", index=False)
    (known := tmp_path / "known.csv").write_text("item,truth\n000,Neutral\n001,\nelse,neutral\n")
    said = cli("audit", tmp_path / "votes.csv", "--known", known, "--out", tmp_path / "a")
    assert "1 known answers whose id no item has" in said.err
    last = read(tmp_path / "a" / "items.csv").iloc[-1]
    assert (last["item"], last["consensus"], last["confidence"]) == ("000", "neutral", 1)
    beside = wide(bare).assign(gold=["neutral", *[""] * (N_ITEMS - 1)])
    trusted = rlnli.audit(beside, votes=PEOPLE, trust_gold=True).items
    pd.testing.assert_frame_equal(
        trusted.drop(columns="gold"), rlnli.audit(bare, known={"000": "neutral"}).items, atol=1e-3
    )
    doubted = rlnli.audit(beside, votes=PEOPLE).items.set_index("item").loc["000"]
    assert (doubted["consensus"], doubted["gold"]) == ("entailment", "neutral")


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"known": {"000": "nuetral"}}, "known, row 1: unknown label"),
        ({"known": {"else": "neutral"}}, "No known answer is for an item"),
        ({"known": [{"id": "000", "gold": name} for name in LABELS]}, "row 2: .* another known"),
        ({"trust_gold": True}, "needs gold labels beside the votes"),
        ({"ignore_annotator": "gueser"}, "Did you mean 'guesser'"),
        ({"ignore_annotator": PEOPLE}, "There are no votes"),
        ({"split": "dev"}, "chooses a part of a corpus"),
    ],
)
def test_mistakes_are_named(bare, keywords, message):
    with pytest.raises(InputError, match=message):
        rlnli.audit(bare, **keywords)


def test_leaving_someone_out_is_as_if_they_had_not_voted(bare):
    left_out = rlnli.audit(bare, ignore_annotator="Guesser")
    never_there = rlnli.audit(bare[bare["worker"] != "guesser"])
    pd.testing.assert_frame_equal(left_out.items, never_there.items)
    pd.testing.assert_frame_equal(left_out.annotators, never_there.annotators)


def test_lone_votes_are_returned_and_nobody_is_judged(bare, tmp_path):
    lone = bare.iloc[[4 * item + item % 4 for item in range(N_ITEMS)]]
    audit = rlnli.audit(lone, out=tmp_path)
    assert list(audit.items["consensus"]) == list(lone["label"])
    assert audit.annotators["reliability"].isna().all() and "says nothing" in audit.summary[-1]


def test_a_scale_has_an_expected_rating(bare):
    ratings = bare.assign(label=bare["label"].map(dict(zip(LABELS, [-1, 0, 1], strict=True))))
    items = rlnli.audit(ratings, scale="ordinal").items
    np.testing.assert_allclose(items["expected"], items["p_1"] - items["p_-1"])


def test_users_text_stays_text(votes, tmp_path):
    hostile = votes.replace({"ann": "=1+1", "000": "@SUM(A1)"})
    hostile["premise"] = "-2+3 </script><img src=x onerror=alert(1)>\u202e" + hostile["premise"]
    html = rlnli.audit(hostile, votes_only=True, out=tmp_path).html
    assert "'=1+1" in set(read(tmp_path / "annotators.csv")["annotator"])
    items = read(tmp_path / "items.csv")
    assert "'@SUM(A1)" in set(items["item"]) and items["text_a"].str.startswith("'-2").all()
    assert "<img" not in html and "\u202e" not in html
    assert "<img" in page_data(html)["items"][0]["texts"][0]


def test_an_item_without_votes_comes_last_and_has_no_consensus(bare):
    audit = rlnli.audit(pd.concat([pd.DataFrame({"item": ["new"]}), wide(bare)]), votes=PEOPLE)
    last = audit.items.iloc[-1]
    assert last["item"] == "new" and last[["consensus", "confidence", "p_neutral"]].isna().all()
    assert page_data(audit.html)["items"][-1]["top"] == []
    assert audit.summary[3:] == rlnli.audit(bare).summary[2:]


def test_the_page_points_out_what_a_good_model_objects_to_and_not_a_useless_one(votes):
    misjudged = votes.assign(label=votes["label"].where(votes["item"] != "000", LABELS[1]))
    useless = misjudged.assign(hypothesis="An owl")
    for table, expected in [(misjudged, True), (useless, False)]:
        items = page_data(rlnli.audit(table, known={"000": LABELS[1]}).html)["items"]
        objections = [
            item["id"] for item in items if item["model"] not in (None, item["top"][0][0])
        ]
        assert ("000" in objections) == expected and len(objections) < 5


def test_without_texts_only_one_number_spelt_two_ways_is_one_item():
    ids = ["aB", "Ab", "q_1", "q 1", "1.1", "1.10", "007", "7.0"]
    rows = [{"item": item, "worker": f"w{n}", "label": "xy"[n % 2]} for n, item in enumerate(ids)]
    items = rlnli.audit(rows, known={7: "x", "Ab": "y"}).items.set_index("item")
    assert items["votes"].to_dict() == dict.fromkeys(ids[:6], 1) | {"007": 2}
    assert items["known"].dropna().to_dict() == {"007": "x", "Ab": "y"}


def test_rows_without_ids_are_named_by_their_table(bare):
    table = wide(bare).drop(columns="item")
    assert rlnli.audit([table[:30], table[30:]], votes=PEOPLE).items["item"].is_unique
