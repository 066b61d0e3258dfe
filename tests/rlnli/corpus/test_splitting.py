import json
import random
from collections import Counter
from functools import partial
from itertools import combinations

import pytest
from datasets import Dataset

import rlnli
from rlnli import InputError
from rlnli.corpus.splitting import Splitter, stable_position
from rlnli.corpus.storage import open_corpus
from tests.helpers import TINY, make_splits, toy_pairs, write_jsonl, write_pairs


def divided(rows, shares="80/10/10", seed=0, supplied=(), **options):
    """Take rows of a first text, a second text and a group."""
    splitter = Splitter(shares, seed, **options)
    for split, part in (("train", rows), ("test", supplied)):
        for first, second, group in part:
            splitter.add(split, first, group, second=second)
    splitter.place()
    return [splitter.split_of("train", first) for first, *_ in rows]


def linked_rows(seed):
    chance = random.Random(seed)
    rows = [(f"T{chance.randrange(900)}", f"U{n}", f"g{chance.randrange(900)}") for n in range(200)]
    return [*rows, *((second, first, "") for first, second, _ in rows[:40])]


def must_stay_together(one, other):
    return one[0] == other[0] or one[:2] == other[1::-1] or bool(one[2] and one[2] == other[2])


@pytest.mark.parametrize("seed", range(5))
def test_no_first_text_group_or_swapped_pair_is_in_two_splits(seed):
    rows = linked_rows(seed)
    splits = divided(rows, seed=seed, either_order=True)
    for (one, here), (other, there) in combinations(zip(rows, splits, strict=True), 2):
        assert here == there or not must_stay_together(one, other)
    assert all(18 <= Counter(splits)[split] <= 36 for split in ("dev", "test"))


def test_nor_in_train_and_the_dev_that_training_holds_out():
    names = ("text_a", "text_b", "group")
    rows = [dict(zip(names, row, strict=True), label=n % 2) for n, row in enumerate(linked_rows(0))]
    splits = make_splits(Dataset.from_list(rows), None, "paraphrase")
    train, dev = (
        [tuple(row.values()) for row in table.select(names).to_pylist()]
        for table in (splits.train, splits.dev)
    )
    assert 24 <= len(dev) <= 48
    assert not any(must_stay_together(one, other) for one in train for other in dev)


def test_a_few_large_first_texts_are_held_out_whole_except_by_the_first_rule():
    rows = [{"text_a": f"P{n % 3}", "text_b": f"H{n}", "label": n % 2} for n in range(60)]
    splits = make_splits(Dataset.from_list(rows), None)
    assert (len(splits.dev), len(splits.dev["text_a"].unique())) == (20, 1)
    assert len(make_splits(Dataset.from_list(rows), None, version=None).dev) == 6


@pytest.mark.parametrize(("version", "rows"), [(None, 54), ("2", 40)])
def test_a_run_resumes_with_the_dev_that_it_began_with(version, rows, tmp_path, monkeypatch):
    pairs = [{"text_a": f"P{n % 3}", "text_b": f"H{n}", "label": n % 2} for n in range(60)]
    train = partial(rlnli.train, Dataset.from_list(pairs), model="esim", out=tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr("rlnli.tasks.hold_out.VERSION", version)
        train(settings=TINY | {"max_steps": 1})
    train(settings={"max_steps": 2}, resume=True)
    assert json.loads((tmp_path / "metrics.json").read_text())["train_rows"] == rows


def test_clean_rows_go_by_the_hash_of_their_letters_and_digits():
    rows = [(f"It costs ${n}.5!", "Yes", "") for n in range(20)]
    order = sorted(range(20), key=lambda n: stable_position(f"itcosts{n}5", 3))
    splits = divided(rows, seed=3)
    assert [splits[n] for n in order] == ["train"] * 16 + ["dev"] * 2 + ["test"] * 2


@pytest.mark.parametrize("seed", range(20))
def test_a_huge_cluster_goes_to_train(seed):
    rows = [("Thanks", "", f"g{n}") for n in range(16)] + [(f"T{n}", "", "") for n in range(4)]
    assert Counter(divided(rows, seed=seed)) == {"train": 16, "dev": 2, "test": 2}


@pytest.mark.parametrize("others", [0, 2])
def test_groups_that_cannot_fill_the_splits_are_refused(others):
    rows = [("Same", "", f"g{n}") for n in range(200)] + [(f"T{n}", "", "") for n in range(others)]
    with pytest.raises(InputError, match="groups cannot fill"):
        divided(rows)


def test_a_new_dev_shares_no_first_text_with_a_supplied_test():
    rows = [(f"T{n}", "", "") for n in range(20)]
    splits = divided(rows, "80/20", supplied=rows[:15])
    assert set(splits[:15]) == {"train"} and splits.count("dev") == 4


def test_prepare_joins_groups_and_keeps_unlabelled_rows_from_leaking(cli, tmp_path):
    rows = [
        {"premise": f"P{n % 30}", "hypothesis": "H", "label": "ab"[n % 2], "by": f"g{n}"}
        for n in range(60)
    ]
    more = [{"premise": f"p{n} .", "hypothesis": "U", "by": "other"} for n in range(30)]
    files = "--train", write_jsonl(tmp_path / "a.jsonl", rows), "--group-by", "by"
    files += "--unlabelled", write_jsonl(tmp_path / "b.jsonl", more)
    printed = cli("prepare", *files, "--split", "80/10/10", "--out", tmp_path / "c").out
    assert open_corpus(tmp_path / "c").num_rows == {"train": 48 + 24, "dev": 6, "test": 6}
    assert "overlaps" not in printed


def test_overlap_of_supplied_splits_is_printed(cli, tmp_path, caplog):
    sizes = {"train": toy_pairs(12), "dev": toy_pairs(3), "test": toy_pairs(14).select([5, 13])}
    files = [f"--{k}={write_pairs(tmp_path / f'{k}.jsonl', rows)}" for k, rows in sizes.items()]
    lines = (
        "dev overlaps train. Of its 3 rows, 3 share their pair",
        "test overlaps train. Of its 2 rows, 1 share their pair",
    )
    settings = TINY | {"max_steps": 1}
    rlnli.train(
        sizes["train"], dev=sizes["dev"], model="esim", out=tmp_path / "p", settings=settings
    )
    assert lines[0] in caplog.text
    prepared = cli("prepare", *files, "--out", tmp_path / "c").out
    keys = [f"{key}={value}" for key, value in settings.items()]
    trained = cli("train", tmp_path / "c", "--model", "esim", "--out", tmp_path / "r", *keys).err
    assert all(prepared.count(line) == trained.count(line) == 1 for line in lines)


def test_exclude_keeps_pairs_that_differ_in_a_sign(cli, tmp_path):
    rows = [
        {"premise": text, "hypothesis": "Cold", "label": label}
        for text, label in (("It is -5.", "a"), ("It is 1.5.", "b"), ("It is 5.", "a"))
    ]
    train = write_jsonl(tmp_path / "a.jsonl", rows)
    drop = write_jsonl(tmp_path / "b.jsonl", [rows[2], rows[1] | {"premise": "It is 15."}])
    cli("prepare", "--train", train, "--exclude", drop, "--out", tmp_path / "c")
    assert list(open_corpus(tmp_path / "c")["train"]["text_a"]) == ["It is -5.", "It is 1.5."]


def test_mine_keeps_a_first_clause_in_one_split(cli, tmp_path):
    for n in range(12):
        text = f"The old man walked to the town, but the shop had sold {n + 2} loaves. "
        text += f"The girl waited for {n + 2} long hours, because the train was very late."
        (tmp_path / f"{n}.txt").write_text(text)
    mining = "mine", *sorted(tmp_path.iterdir()), "--split", "50/50", "--workers", "1"
    assert "first text is in another split" in cli(*mining, "--out", tmp_path / "c").out
    train, dev = (set(rows["text_a"]) for rows in open_corpus(tmp_path / "c").values())
    assert not train & dev


def test_a_word_based_model_refuses_text_without_spaces(tiny_bert, tmp_path):
    rows = [
        {"text_a": f"{n}个男孩在河边钓鱼", "text_b": "有人在钓鱼", "label": n % 2} for n in range(9)
    ]
    data = Dataset.from_list(rows)
    with pytest.raises(InputError, match="model='transformer' with a multilingual backbone"):
        rlnli.train(data, model="him", out=tmp_path / "run")
    settings = {"model.backbone": str(tiny_bert), "max_steps": 1, "precision": "fp32"}
    model = rlnli.train(data, model="transformer", out=tmp_path / "run", settings=settings)
    assert model.labels == ["0", "1"]


def test_a_passage_under_two_titles_stays_in_one_split(cli, tmp_path):
    answers = {"text": ["Owl"], "answer_start": [0]}
    rows = [
        {
            "title": f"T{n}",
            "context": f"Owl {n % 10} hunts.",
            "question": "Who?",
            "answers": answers,
        }
        for n in range(40)
    ]
    file = write_jsonl(tmp_path / "a.jsonl", rows)
    cli("prepare", "--task", "span", "--train", file, "--split", "50/50", "--out", tmp_path / "c")
    train, dev = (set(part["text"]) for part in open_corpus(tmp_path / "c").values())
    assert (len(train), len(dev), len(train | dev)) == (5, 5, 10)
