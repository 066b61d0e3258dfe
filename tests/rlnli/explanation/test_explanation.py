import html
import re
from html.parser import HTMLParser

import numpy as np
import pytest
import torch
from datasets import ClassLabel, Dataset

import rlnli
from rlnli.data.records import pair_table
from rlnli.models import MODELS
from rlnli.saved.ensembles import Member
from rlnli.tasks.pairs.predictor import Predictor
from rlnli.tasks.pairs.scorer import NetworkScorer
from rlnli.tasks.sections import sections
from tests.helpers import LABELS, TINY, batch_of, build_model, toy_pairs, write_jsonl
from tests.span_helpers import toy_questions, write_squad

PAIR = ("The big dog runs", "A cat moves")
MARKUP = "<script>alert(1)</script> \"><img src=//x onerror='y'> &amp; {{ 7*7 }} </style> $a$"
TITLES = {
    "csran": ["Alignment, layer 1", "Alignment, layer 2", "Alignment across all layers"],
    "drcn": ["Alignment, layer 1", "Alignment, layer 2", "Alignment, layer 3"],
    "marker": [],
    "mwan": [f"Attention: {way}" for way in ("concat", "bilinear", "dot", "minus")],
    "san": ["Alignment", "Each step's answer", "What each step reads"],
    "tree-esim": ["Alignment of words and phrases"],
}
TITLES["csran-highway"] = TITLES["csran"]


class Parsed(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.attributes, self.text = set(), {}, ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= dict(attributes)

    def handle_data(self, data):
        self.text += data


def outline(page):
    """Return the headings of sections, and the ids of their rows."""
    return re.findall(r'(?:<h2>|<h3><span class="note"><bdi>)([^<]*[^< ])', page)


def grids(name, settings=None, pair=PAIR, **options):
    blueprint, network = build_model(name, settings, **options)
    return (
        blueprint,
        network,
        Predictor([NetworkScorer(Member(blueprint, network, 1.0))]).heat_maps(pair_table([pair])),
    )


@pytest.mark.parametrize("name", MODELS)
def test_every_matcher_gives_its_maps_with_named_rows_that_add_up(name):
    _, network, found = grids(name)
    assert [own.title for own in found] == TITLES.get(name, ["Alignment"])
    for own in found:
        assert own.values.shape == (len(own.rows), len(own.columns))
        np.testing.assert_allclose(own.values.sum(axis=1), 1, atol=1e-5)
    assert [(own.rows[:3], own.columns[:4]) for own in found[:1]] in (
        [],
        [(PAIR[1].split(), PAIR[0].split())],
    )
    assert not any(own._forward_hooks for own in network.modules())
    assert not [own for own in grids(name, pair=("", "A cat"))[2] if own.columns != LABELS]


def test_esims_map_is_its_attention_and_an_encoders_is_left_out(esim_run):
    blueprint, network, (grid,) = grids("esim", encoder=esim_run)
    with torch.no_grad():
        texts = network.embedder.pair(batch_of(blueprint, [PAIR]))
        a, b = (network.encode(own.tokens, own.mask)[0] for own in texts)
    np.testing.assert_allclose(grid.values, (b @ a.T).softmax(dim=1), atol=1e-6)


def test_sans_steps_average_to_its_answer():
    blueprint, network, found = grids("san")
    (answer,) = Predictor([NetworkScorer(Member(blueprint, network, 1.0))]).predict([PAIR])
    assert found[1].columns == LABELS and len(found[1].rows) == 5
    np.testing.assert_allclose(found[1].values.mean(0), [*answer.probabilities.values()], atol=1e-6)


def test_phrases_are_named_and_cut_tokens_are_not_shown():
    assert grids("tree-esim")[2][0].columns[4:] == ["[The big]", "[dog runs]", "[The … runs]"]
    assert grids("esim", {"max_length": 2})[2][0].columns == ["The", "big"]


def test_a_transformer_shows_the_attention_between_its_texts(tiny_bert, tmp_path):
    settings = {"model.backbone": tiny_bert, "max_steps": 1, "precision": "fp32"}
    model = rlnli.train(toy_pairs(), model="transformer", out=tmp_path, settings=settings)
    before = model.predict([PAIR])
    (grid,) = model.heat_maps(pair_table([("The dog runs", "cats")]))
    assert (grid.rows, grid.columns) == (["cat", "##s"], ["the", "dog", "runs"])
    np.testing.assert_allclose(grid.values.sum(axis=1), 1, atol=1e-5)
    assert model.predict([PAIR]) == before


def test_rankings_take_turns_and_no_row_comes_twice():
    def shown(limit):
        found = sections({"x": [4, 2, 0], "y": [4, 3]}, 7, limit, lambda row: row)
        return list(map(tuple, found))

    assert shown(3) == [("x", 3, [4, 2]), ("y", 2, [3])]
    assert shown(10**12) == [("x", 3, [4, 2, 0]), ("y", 2, [3]), ("Other rows", 3, [1, 5, 6])]


def test_mistakes_and_gaps_come_first_from_python_and_from_a_file(cli, esim_run, tmp_path):
    rows = [row | {"id": f"r{n}"} for n, row in enumerate(toy_pairs(9, seed=4))]
    rows[3] |= {"label": 1, "votes": [0, 1, 0]}
    rows[4] |= {"label": 2, "votes": [0, 0, 1]}
    rows[8] |= {"votes": [9, 9, 1]}
    model = rlnli.load(esim_run)
    answers = model.predict([(rows[at]["text_a"], rows[at]["text_b"]) for at in (3, 4)])
    sure = [max(own.probabilities.values()) for own in answers]
    data = Dataset.from_list(rows).cast_column("label", ClassLabel(names=LABELS))
    page = rlnli.explain(model, data, limit=3).html
    mistakes = ["r3", "r4"] if sure[0] > sure[1] else ["r4", "r3"]
    titles = ["The most confident mistakes", "The largest gaps to the votes"]
    assert outline(page) == [titles[0], *mistakes, titles[1], "r8"]
    assert "9 of 19" in page
    turned = [
        row | {"label": (row["label"] + 1) % 3, "votes": np.roll(row["votes"], 1)} for row in rows
    ]
    names = ClassLabel(names=[name.upper() for name in np.roll(LABELS, 1)])
    data = Dataset.from_list(turned).cast_column("label", names)
    assert rlnli.explain(model, data, limit=3).html == page
    named = [
        row | {"label": LABELS[row["label"]], "votes": dict(zip(LABELS, row["votes"], strict=True))}
        for row in rows
    ]
    file = write_jsonl(tmp_path / "rows.jsonl", named)
    cli("explain", esim_run, file, "--limit", 3, "--out", tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text() == page


def test_wrong_answers_come_first_with_their_iterations(cli, dcn_run, tmp_path):
    rows = toy_questions(3, seed=2).to_list()
    rows[3]["answers"] = {"text": ["Day"], "answer_start": [rows[3]["context"].index("Day")]}
    out = tmp_path / "page.html"
    cli("explain", dcn_run, write_squad(tmp_path / "rows.json", rows), "--limit", 2, "--out", out)
    page = out.read_text()
    assert outline(page) == ["The most confident mistakes", "1b", "Other rows", "0a"]
    assert '<bdi class="gold">Day</bdi>' in page and "converged" in page
    assert page.count('class="top"') == 2 * page.count("<li>") >= 8
    assert rlnli.explain(rlnli.load(dcn_run), Dataset.from_list(rows), limit=2).html == page
    bare = [{"context": text, "question": "Who?"} for text in ("An owl", "", "A fox")]
    cli("explain", dcn_run, write_jsonl(tmp_path / "bare.jsonl", bare), "--limit", 2, "--out", out)
    assert outline(out.read_text()) == ["Rows", "1", "2"]


@pytest.mark.parametrize("name", ["san", "dcn"])
def test_users_text_stays_text_and_nothing_is_fetched(name, dcn_run, tmp_path):
    if name == "dcn":
        model = rlnli.load(dcn_run)
        row = {"context": MARKUP, "question": MARKUP, "answers": [MARKUP]}
    else:
        row = {"premise": MARKUP, "hypothesis": MARKUP, "label": MARKUP}
        data = Dataset.from_list([row, row | {"label": "<u>"}])
        model = rlnli.train(data, dev=data, model=name, out=tmp_path, settings=TINY)
    page = rlnli.explain(model, Dataset.from_list([row | {"id": MARKUP}]))
    parsed = Parsed(page.html)
    assert not parsed.tags & {"script", "img", "link", "a", "u"}
    assert not parsed.attributes.keys() & {"src", "href", "onerror"} and "url(" not in page.html
    assert parsed.text.count(MARKUP) >= 3
    frame = Parsed(page._repr_html_())
    assert frame.tags == {"iframe"} and frame.attributes["srcdoc"] == page.html


def test_a_page_replaces_a_page_and_nothing_else(cli, esim_run, labeller_run, tmp_path):
    out = tmp_path / "page.html"
    for text in ("A cat moves", "An owl's asleep"):
        cli("explain", esim_run, "--premise", PAIR[0], "--hypothesis", text, "--out", out)
        assert text in html.unescape(out.read_text())
    texts = ("--premise", "a", "--hypothesis", "b", "--out", out)
    assert "not a Labeller" in cli("explain", labeller_run, *texts, status=2).err
    out.write_text("mine")
    assert "did not write it" in cli("explain", esim_run, *texts, status=2).err
    assert out.read_text() == "mine"
