import shutil

import pytest
from datasets import load_from_disk

from tests.helpers import shared_data, write_jsonl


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
    monkeypatch.setattr("pipelines.steps.mine._CHARACTERS_PER_TASK", 1)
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
