import pandas as pd
import pytest

import rlnli
from rlnli.support.notices import say_once
from rlnli.tasks.claims.evidence import Document
from rlnli.tasks.claims.weighing import support_of
from tests.oracle_model import word_model

FACT = "Mara Quill repaired the lighthouse in 1931."
FILLER = [f"The harbour council met about item {n} and the ferry." for n in range(600)]


def buried(count, place):
    return " ".join([*FILLER[:place], FACT, *FILLER[place:count]])


@pytest.mark.parametrize(("count", "place"), [(60, 0), (60, 60), (600, 300)])
def test_a_deciding_sentence_is_found_anywhere_at_the_same_cost(count, place):
    model, document = word_model(), buried(count, place)
    claims = ["Quill repaired the lighthouse.", "Quill never repaired the lighthouse."]
    true, false = rlnli.check([(document, claim) for claim in claims], model=model)
    assert (true.label, false.label) == ("supported", "unsupported")
    assert true.sentences[0].contradiction < 0.5 < false.sentences[0].contradiction
    assert [document[one.start : one.end] for one in true.sentences[0].evidence] == [FACT]
    assert FACT in [one.text for one in false.sentences[0].evidence]
    assert sum(len(premise) for premise, _ in model.scorers[0].read) < 2500


def test_evidence_is_joined_across_passages_and_one_false_sentence_spoils_an_answer():
    passages = ["", f"  Quill kept bees.\r\n{' '.join(FILLER[:50])}", "😀 Ames sold honey."]
    answer = " Quill kept bees, Ames sold honey.\nQuill flew to Peru."
    (check,) = rlnli.check([(passages, answer)], model=word_model())
    first, second = check.sentences
    assert second.support == check.support < 0.5 < first.support
    assert answer[second.start : second.end] == second.text == "Quill flew to Peru."
    cited = [passages[one.passage][one.start : one.end] for one in first.evidence]
    assert cited == ["Quill kept bees.", *FILLER[:2], "😀 Ames sold honey."]
    assert (first.missing, second.missing) == ([], ["Peru"])


def premises_read(document, claim):
    model = word_model()
    rlnli.check([(document, claim)], model=model)
    return [premise for premise, _ in model.scorers[0].read]


def test_a_sentence_without_the_claims_words_is_read_if_it_is_near_or_the_document_short():
    short = "Hi. Ho. Hm. Ah. Your money comes back."
    assert short in premises_read(short, "We give a refund.")
    document = f"{buried(60, 60)} She died. Hi. Ho."
    assert premises_read(document, "Quill is dead.")[-1].endswith(f"{FACT} She died. Hi.")


def test_a_reply_can_take_a_sentence_back():
    (check,) = rlnli.check([(f"{buried(60, 60)} This never happened.", FACT)], model=word_model())
    assert check.label == "unsupported" and check.sentences[0].contradiction > 0.5
    assert [one.text for one in check.sentences[0].evidence] == [FACT, "This never happened."]


def test_a_claim_without_capitals_gets_those_of_its_evidence():
    model = word_model()
    rlnli.check([(f"The {FACT}", "it was the mara quill .")], model=model)
    assert model.scorers[0].read[0][1] == "It was the Mara Quill."


def test_a_name_or_number_is_missing_only_if_no_usual_spelling_occurs():
    document = Document("On Nov 3, five of Zoë's 1,200 bees left.")
    assert document.lacks("Then 5 of Zoe's 1200 bees left Peru on 3 November 2019.") == [
        "Peru",
        "2019",
    ]


@pytest.mark.parametrize("entailed", [0, 0.1, 0.4, 0.6, 0.99, 1])
def test_rewording_lowers_the_support_and_never_changes_the_label(entailed):
    copied, reworded = (support_of(entailed, None, overlap, 0) for overlap in (1, 0))
    assert copied == pytest.approx(entailed, abs=1e-6)
    assert reworded < copied and (reworded > 0.5) == (entailed > 0.5)
    assert support_of(entailed, None, 1, 1) < copied
    assert support_of(entailed, 1 - entailed, 1, 0) == pytest.approx(copied)


def test_an_answer_does_not_depend_on_the_rows_beside_it(monkeypatch):
    monkeypatch.setattr("rlnli.tasks.claims.checker._SENTENCES_AT_ONCE", 3)
    claims = [FACT, "", f"Quill flew. {FACT}", "The ferry met Quill.", FACT]
    rows = [(buried(20, n), claim) for n in (0, 20) for claim in claims]
    alone = [rlnli.check([row], model=word_model())[0] for row in rows]
    assert rlnli.check(rows, model=word_model()) == alone


def test_a_blank_text_gets_a_reason_and_moves_no_other_row():
    rows = [(FACT, " "), ([], FACT), (None, FACT), (FACT, FACT)]
    checks = rlnli.check(rows, model=word_model())
    assert [(check.id, check.label, check.reason) for check in checks] == [
        ("1", None, "the claim is blank"),
        ("2", None, "the document is blank"),
        ("3", None, "the document is blank"),
        ("4", "supported", None),
    ]


def test_the_evidence_fits_a_short_model_and_a_cut_is_reported():
    rows = [(buried(60, 30), FACT)]
    assert not rlnli.check(rows, model=word_model(max_length=40))[0].truncated
    assert rlnli.check(rows, model=word_model(max_length=10))[0].truncated


def test_a_two_way_model_gives_no_contradiction():
    (check,) = rlnli.check([(FACT, FACT)], model=word_model(["entailment", "not_entailment"]))
    assert check.label == "supported" and check.sentences[0].contradiction is None


def test_a_table_keeps_its_ids_and_white_space():
    frame = pd.DataFrame({"key": ["007"], "page": [f"\n {FACT}"], "answer": [FACT]})
    (check,) = rlnli.check(frame, model=word_model(), text_a="page", id="key")
    assert check.id == "007" and check.sentences[0].evidence[0].start == 2


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ((FACT, FACT), "Item 1 is not a pair"),
        ([([FACT, {"text": FACT}], FACT)], "Item 1: expected a text or a list of texts"),
        ([("a" * 10_000_001, FACT)], "over 10,000,000 characters"),
        ([{"context": FACT, "evidence": FACT, "claim": FACT}], "which column holds the document"),
        (
            [{"document": FACT, "claim": FACT}, {"document": FACT, "claim": [FACT]}],
            "row 2, 'claim'",
        ),
    ],
)
def test_bad_input_is_refused_before_any_work(data, message):
    model = word_model()
    with pytest.raises(rlnli.InputError, match=message):
        rlnli.check(data, model=model)
    assert model.scorers[0].read == []


def test_a_model_of_other_labels_is_refused():
    with pytest.raises(rlnli.InputError, match="has the labels cat, dog"):
        rlnli.check([(FACT, FACT)], model=word_model(["cat", "dog"]))


def test_votes_are_joined_and_scored_within_groups():
    claims = {FACT: "yes", "Quill flew.": "no", "Quill repaired.": "no", "Ames sang loudly.": "yes"}
    rows = [
        {"document": [FACT], "claim": claim, "annotator": name, "label": label, "site": n // 2}
        for n, (claim, label) in enumerate(claims.items())
        for name in ("ann", "bo")
    ]
    scores = rlnli.evaluate(word_model(), rows, group_by="site")
    assert scores["n"] == 4 and scores["balanced_accuracy"] == 0.5
    assert [(row["group"], row["roc_auc"]) for row in scores["by_group"]] == [("0", 1), ("1", 0)]


def test_calibrating_moves_the_line_to_where_a_team_draws_it():
    """This team lets one added word pass, and the model does not."""
    rows = [
        {"document": FACT, "claim": f"Quill repaired the lighthouse {added}", "label": label}
        for n in range(10)
        for added, label in [(f"w{n}", "supported"), (f"w{n} xx yy", "unsupported")]
    ]
    model = word_model()
    fitted = rlnli.calibrate(model, rows)
    before, after = (rlnli.evaluate(one, rows) for one in (model, fitted))
    assert (before["balanced_accuracy"], after["balanced_accuracy"]) == (0.5, 1)
    assert after["brier"] < 0.1 < before["brier"] and after["seen"] == {"dev": 20}
    assert fitted.predict([(FACT, FACT)]) == model.predict([(FACT, FACT)])
    with pytest.raises(rlnli.InputError, match="labels are swapped"):
        rlnli.calibrate(model, rows, label_map={"supported": "no", "unsupported": "yes"})
    with pytest.raises(rlnli.InputError, match="both supported and unsupported"):
        rlnli.calibrate(model, rows[::2])


def test_the_page_marks_the_evidence_and_shows_mistakes_first_as_text():
    rows = [
        {"id": "fine", "document": FACT, "claim": FACT, "label": 1},
        {"id": "missed", "document": f"<b>Hi</b>. {buried(60, 30)}", "claim": FACT, "label": 0},
        {"id": "empty", "document": "", "claim": "<script>", "label": 0},
        {"id": "tags", "document": "<b>Hi</b>", "claim": "<script>", "label": 0},
    ]
    html = rlnli.explain(word_model(), rows).html
    assert html.index("missed") < html.index(f"ferry. <mark>{FACT}</mark> The") < html.index("fine")
    assert "<script>" not in html and "<b>Hi" not in html and "the document is blank" in html


def test_predict_on_a_document_points_to_check(caplog):
    with pytest.raises(rlnli.InputError, match=r"rlnli\.check"):
        word_model().predict([{"document": FACT, "claim": FACT}])
    say_once.cache_clear()
    word_model().predict([(FACT, FACT)])
    assert "rlnli.check" not in caplog.text
    word_model().predict([(buried(60, 0), FACT)])
    assert "rlnli.check" in caplog.text
