import gzip
import json
import os
import shutil
from pathlib import Path

import pytest
from datasets import load_from_disk
from hypothesis import given
from hypothesis import strategies as st

from pipelines.annotating import mining
from pipelines.annotating.marker_corpus import Limits
from pipelines.commands.mine import Mine
from tests.helpers import shared_data, write_jsonl
from tests.marker_trees import BECAUSE, BUT, conllu


def story(name):
    return (
        f"We left the {name} house early because it was far too wet.\n"
        f"She sold the {name} farm, but she did not move away.\n"
        f"He kept the {name} boat, but he did not sail it.\n"
    )


@pytest.fixture
def books(tmp_path):
    (tmp_path / "books").mkdir()
    for number in range(12):
        (tmp_path / "books" / f"b{number:02}.txt").write_text(story(f"old{number}"))
    return tmp_path / "books"


@pytest.fixture
def mine(cli, tmp_path):
    def run(*arguments):
        out = tmp_path / f"out{len(list(tmp_path.iterdir()))}"
        cli("mine", *arguments, "--split", "50/25/25", "--out", out)
        return {split: rows.to_list() for split, rows in load_from_disk(out).items()}

    return run


def splits_by_document(corpus):
    return {(row["group"], split) for split, rows in corpus.items() for row in rows}


def test_documents_stay_in_one_split_whatever_joins_them(mine, books):
    before = splits_by_document(mine(books))
    assert len(before) == 12 and {split for _, split in before} == {"train", "dev", "test"}
    (books / "a.txt").write_text(story("new"))
    assert before < splits_by_document(mine(books))


def test_files_of_one_name_are_different_documents(mine, books):
    for path in sorted(books.iterdir()):
        (books / path.stem).mkdir()
        path.rename(books / path.stem / "text.txt")
    assert len(splits_by_document(mine(books))) == 12


def test_the_result_does_not_depend_on_the_workers(mine, books, monkeypatch):
    monkeypatch.setattr("pipelines.annotating.mining._CHARACTERS_PER_TASK", 1)
    assert mine(books, "--workers", 1) == mine(books, "--workers", 3)


def test_repeated_documents_and_pairs_and_excluded_texts_are_dropped(mine, books, tmp_path):
    shutil.copy(books / "b00.txt", books / "copy.txt")
    (books / "quoting.txt").write_text(f"Preface.\n{story('old1')}")
    test = write_jsonl(
        tmp_path / "test.jsonl", [{"premise": "He did not sail it.", "hypothesis": "x"}]
    )
    rows = [row for rows in mine(books, "--exclude", test).values() for row in rows]
    assert len(rows) == 24
    assert {row["text_b"] for row in rows} == {"it was far too wet", "she did not move away"}


def test_excluding_a_corpus_drops_the_texts_of_its_dev_and_test(cli, mine, books, tmp_path):
    for split, text in (("train", "It was far too wet."), ("dev", "He did not sail it.")):
        write_jsonl(tmp_path / f"{split}.jsonl", [{"s1": "x", "s2": text, "label": "neutral"}])
    files = ["--train", tmp_path / "train.jsonl", "--dev", tmp_path / "dev.jsonl"]
    cli("prepare", *files, "--out", tmp_path / "nli")
    rows = mine(books, "--exclude", tmp_path / "nli")["train"]
    assert {row["text_b"] for row in rows} == {"it was far too wet", "she did not move away"}


def test_the_cap_applies_to_train_alone(mine, books):
    full, capped = mine(books), mine(books, "--max-per-marker", 2)
    assert len(capped["train"]) == 4 < len(full["train"])
    assert capped["dev"] == full["dev"]


@given(st.lists(st.integers(1, 900), min_size=1, max_size=12), st.sampled_from([0.15, 0.25, 1]))
def test_the_cap_is_the_largest_that_gives_the_share(counts, share):
    caps = range(1, max(counts) + 1)
    fitting = [cap for cap in caps if cap <= share * sum(min(n, cap) for n in counts)]
    assert Limits(None, share).cap(counts)[0] == max(100, max(fitting or caps))


def test_only_the_wide_set_is_evened_out_by_default(mine, books, monkeypatch):
    monkeypatch.setattr("pipelines.annotating.marker_corpus._ALWAYS_KEPT", 1)
    monkeypatch.setattr("pipelines.commands.mine._USUAL_SHARE", 0.5)
    even, paper = mine(books), mine(books, "--markers", "paper")
    assert len(even["train"]) == len(paper["train"]) * 2 / 3
    assert len(even["dev"]) == len(paper["dev"])


def test_a_stopped_command_mines_only_the_rest(cli, mine, books, tmp_path, monkeypatch):
    monkeypatch.setattr(mining, "_CHARACTERS_PER_TASK", 1)
    mine_bundle, asked = mining._mine_bundle, []

    def stopping(job, **options):
        asked.append(job[1][0].id)
        if len(asked) == 6:
            raise OSError("The power went.")
        return mine_bundle(job, **options)

    arguments = ("mine", books, "--split", "50/25/25", "--workers", 1, "--out", tmp_path / "out")
    with monkeypatch.context() as patch:
        patch.setattr(mining, "_mine_bundle", stopping)
        cli(*arguments, status=1)
        (books / "b01.txt").write_text(story("changed"))
        assert "4 documents had been mined" in cli(*arguments).err
    assert asked[6:] == ["b01", *(f"b{number:02}" for number in range(5, 12))]
    resumed = {split: rows.to_list() for split, rows in load_from_disk(tmp_path / "out").items()}
    assert resumed == mine(books)
    assert not list(Path(os.environ["RLNLI_CACHE"]).glob("mining/*"))


def test_it_says_how_much_it_will_read(cli, books, tmp_path):
    size = sum(path.stat().st_size for path in books.iterdir()) / 1000
    log = cli("mine", books, "--out", tmp_path / "out").err
    assert log.startswith(f"Reading all of 12 files ({size:.2f}kB on disk)")


def test_articles_are_documents_however_they_are_stored(mine, tmp_path):
    articles = [{"id": n, "url": f"w/{n}", "text": story(f"old{n} &amp; new")} for n in range(12)]
    tagged = [
        '<doc id="{id}" url="{url}" title="a > b">\nTitle\n\n{text}</doc>\n'.format(**article)
        for article in articles
    ]
    for name in ("tagged/AA", "tagged/AB", "json/AA"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "tagged/AA/wiki_00").write_text("".join(tagged[:5]))
    (tmp_path / "tagged/AB/wiki_00.gz").write_bytes(gzip.compress("".join(tagged[5:]).encode()))
    write_jsonl(tmp_path / "json/AA/wiki_00", articles)
    corpus = mine(tmp_path / "tagged")
    assert {name for name, _ in splits_by_document(corpus)} == {f"w/{n}" for n in range(12)}
    assert rows_of(corpus)[0]["text_a"] == "we left the old0 & new house early"
    assert splits_by_document(mine(tmp_path / "json")) == splits_by_document(corpus)


def test_each_object_of_json_lines_is_a_document(mine, tmp_path):
    rows = [{"id": "x", "body": story("old")}, {"body": None}, {"body": story("new")}]
    path = write_jsonl(tmp_path / "a.jsonl", [*rows, {"id": "x", "body": story("red")}])
    corpus = mine(path, "--text-column", "body")
    assert {name for name, _ in splits_by_document(corpus)} == {"a/x", "a/3", "a/x#2"}


def test_any_single_book_can_be_trained_on(mine, books):
    assert [list(mine(book)) for book in sorted(books.iterdir())[:5]] == [["train"]] * 5


def test_a_hub_corpus_is_streamed_up_to_the_limit(mine, tmp_path):
    (tmp_path / "repo").mkdir()
    write_jsonl(tmp_path / "repo" / "train.jsonl", [{"body": story(f"old{n}")} for n in range(9)])
    corpus = mine(f"hf:{tmp_path / 'repo'}", "--text-column", "body", "--max-documents", 4)
    assert len(splits_by_document(corpus)) == 4


def test_prose_without_pairs_writes_nothing(cli, tmp_path):
    (tmp_path / "list.txt").write_text("Eggs. Milk.")
    assert "no marker pairs" in cli("mine", tmp_path, "--out", tmp_path / "out", status=2).err
    assert [path.name for path in tmp_path.iterdir()] == ["list.txt"]


def test_a_real_book(mine):
    rows = mine(shared_data("books/Doyle_Hound_1902.txt.gz"))["train"]
    assert len(rows) > 100
    assert all(row["text_a"][0].isalnum() and row["text_b"][-1].isalnum() for row in rows)


def rows_of(corpus):
    return sorted((row for rows in corpus.values() for row in rows), key=lambda row: row["id"])


def test_a_treebank_gives_the_records_that_its_prose_gives(mine, tmp_path):
    (tmp_path / "a.conllu").write_text(conllu(BECAUSE) + conllu(BUT))
    (tmp_path / "a.txt").write_text(
        "We left the old house because it was far too wet. But she did not move away."
    )
    corpus = mine(tmp_path / "a.conllu")
    assert len(corpus["train"]) == 2 and corpus == mine(tmp_path / "a.txt")


def test_a_treebank_is_split_by_document_and_no_pair_crosses_a_paragraph(mine, tmp_path):
    (tmp_path / "bank").mkdir()
    text = "".join(
        conllu(BUT, f"newdoc id = d{n}" if n < 10 else "newdoc")
        + conllu(BECAUSE.replace("old", f"old{n}"))
        + conllu(BUT, "newpar id = p2")
        + conllu(BECAUSE.replace("old", f"old{n}"))
        for n in range(12)
    )
    (tmp_path / "bank" / "a.conllu.gz").write_bytes(gzip.compress(text.encode()))
    corpus = mine(tmp_path / "bank")
    before = splits_by_document(corpus)
    assert len(corpus) == 3 and len(before) == 12
    assert {name for name, _ in before} == {"a", "a#2", *(f"a/d{n}" for n in range(10))}
    assert {row["text_b"] for row in rows_of(corpus)} == {"it was far too wet"}
    (tmp_path / "bank" / "0.conllu").write_text(conllu(BECAUSE, "newdoc id = d1"))
    assert before < splits_by_document(mine(tmp_path / "bank"))


def test_markers_from_a_published_list(cli, books, tmp_path):
    (tmp_path / "list").write_text("[no-conn]\n# Mine\nBut\n\nas_a_result,\nbecause,\nbut\n")
    log = cli("mine", books, "--markers", tmp_path / "list", "--out", tmp_path / "out").err
    labels = json.loads((tmp_path / "out" / "corpus.json").read_text())["labels"]
    assert labels == ["but", "as a result", "because"]
    assert "line 1: leaving out [no-conn]" in log and "no pair: as a result" in log


@pytest.mark.parametrize(
    ("files", "arguments", "message"),
    [
        ({"m.txt": "but\nso,if\n"}, "books --markers m.txt", "m.txt, line 2: expected one word"),
        ({"m.txt": "but\n"}, "books --markers m.txt", "m.txt: --markers takes from two"),
        ({}, "books --markers m.txt", "m.txt does not exist"),
        ({}, "books --markers but,2nd,e.g.", "'e.g.' is neither"),
        ({"m.txt": "but 1024\nso 12\n"}, "books --markers m.txt", "m.txt, line 1: expected one"),
        ({}, "books --markers but", "--markers takes from two"),
        ({}, "books --stanza books", "Add --parser"),
        ({}, "books --parser --stanza books", "stanza"),
        ({}, "books --parser --stanza nowhere", "nowhere"),
        ({"a.txt": "<doc>\nA\n</doc>\n<doc>\nB\n"}, "a.txt", "a.txt, line 4: this <doc> has no"),
        ({"a.txt": "<doc>\nA\n<doc>\nB\n</doc>"}, "a.txt", "a.txt, line 1: this <doc> has no"),
        ({"a.txt": "<doc>\nA\n</doc>\nB\n"}, "a.txt", "a.txt, line 4: text outside"),
        ({"a.jsonl": '{"text": ""}\n{"body": "A"}'}, "a.jsonl", "a.jsonl, line 2: no key 'text'"),
        ({"a.jsonl": '{"text": ["A"]}'}, "a.jsonl", "a.jsonl, line 1: 'text' holds no text"),
        ({"a.conllu": ""}, "a.conllu", "a.conllu holds no sentences"),
        ({"a.conllu": conllu(BUT) + "We left."}, "a.conllu", "a.conllu, line 9"),
        ({"a.conll": conllu(BUT, "newdoc")}, "a.conll", "a.conll, line 2: this is CoNLL-U"),
    ],
)
def test_bad_input_is_named(cli, books, tmp_path, monkeypatch, files, arguments, message):
    monkeypatch.chdir(tmp_path)
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert message in cli("mine", *arguments.split(), "--out", "out", status=2).err
    assert not (tmp_path / "out").exists()


def test_models_that_an_earlier_step_will_make_pass_the_check(books, tmp_path):
    Mine(out=tmp_path / "out", prose=[str(books)], parser=True, stanza=tmp_path / "later").check()


@pytest.fixture
def toy_books(tmp_path):
    """Prose in the words and grammar that the tiny parser has learnt."""
    (tmp_path / "toy").mkdir()
    for noun in ("dog", "cat", "owl", "fox"):
        (tmp_path / "toy" / f"{noun}.txt").write_text(
            f"The big {noun} sees the ball because the red man holds a kite. Ann runs.\n"
            f"The small {noun} eats the soup, but the big woman likes the park.\n"
        )
    return tmp_path / "toy"


def test_the_parser_gives_pairs_whatever_the_workers(mine, toy_books, stanza_folder, monkeypatch):
    monkeypatch.setattr("pipelines.annotating.mining._CHARACTERS_PER_TASK", 1)
    arguments = (toy_books, "--parser", "--stanza", stanza_folder)
    corpus = mine(*arguments, "--workers", 1)
    pairs = {(row["text_a"], row["text_b"]) for row in rows_of(corpus)}
    assert ("the big dog sees the ball", "the red man holds a kite") in pairs
    assert corpus == mine(*arguments, "--workers", 2)


def test_long_sentences_are_counted_if_they_could_give_a_pair(cli, toy_books, stanza_folder):
    long = "The dog sees the " + "big " * 300 + "cat"
    (toy_books / "long.txt").write_text(f"{long} because Ann runs.\n{long}.\n")
    (toy_books.parent / "a.conllu").write_text(conllu(BECAUSE))
    out = toy_books.parent / "out"
    sources = (toy_books.parent / "a.conllu", toy_books)
    output = cli("mine", *sources, "--parser", "--stanza", stanza_folder, "--out", out).out
    assert ": 1 sentences too long to parse" in output
    assert "we left the old house" in load_from_disk(out)["train"]["text_a"]
