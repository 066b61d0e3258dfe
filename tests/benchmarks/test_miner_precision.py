import pytest

from benchmarks.miner_precision import compare, main, wilson_interval
from pipelines.readers.prose import read_documents
from tests.helpers import shared_data
from tests.marker_trees import BECAUSE, BUT, conllu, tree

# The tree leaves the last word out of the second clause, and the rules take it in.
NEARLY = BECAUSE.replace("./2/punct", "indeed/2/advmod")
WRONG = BECAUSE.replace("advcl", "ccomp")


def test_pairs_are_strictly_right_nearly_right_or_wrong():
    tally = compare([[tree(BECAUSE), tree(BUT)], [tree(NEARLY)], [tree(WRONG)]])
    assert tally.mined == {"because": 3, "but": 1}
    assert tally.gold == tally.near == {"because": 2, "but": 1}
    assert tally.strict == {"because": 1, "but": 1}


def test_a_gold_pair_vouches_for_one_mined_pair():
    tally = compare([[tree(BECAUSE), tree(WRONG)]])
    assert (tally.mined.total(), tally.strict.total()) == (2, 1)


def test_the_interval_is_wilsons():
    assert wilson_interval(8, 10) == pytest.approx((0.490, 0.943), abs=1e-3)


def test_the_command_prints_a_table(tmp_path, capsys):
    (tmp_path / "a.conllu").write_text(conllu(BECAUSE) + conllu(WRONG, "newpar"))
    main([str(tmp_path)])
    assert "| all | 1 | 2 | 1 | 0.500" in capsys.readouterr().out


def test_the_rules_keep_their_precision_on_real_trees():
    documents = read_documents([shared_data("ud_ewt/en_ewt-ud-train.conllu.xz")])
    tally = compare(paragraph for document in documents for paragraph in document.trees)
    assert tally.strict.total() >= 0.85 * tally.mined.total() > 200
