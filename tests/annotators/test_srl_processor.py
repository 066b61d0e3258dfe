import pytest
import stanza

import annotators.srl  # noqa: F401
import rlnli
from tests.helpers import span


def pipeline(folder, **options):
    (folder / "resources.json").write_text("{}")
    return stanza.Pipeline(
        "en",
        dir=str(folder),
        processors="tokenize,srl",
        tokenize_pretokenized=True,
        allow_unknown_language=True,
        download_method=None,
        logging_level="ERROR",
        **options,
    )


def test_it_runs_in_anyones_pipeline(labeller_run, tmp_path):
    nlp = pipeline(tmp_path, srl_model_path=str(labeller_run))
    expected = [[[span("ARG0", 0, 2), span("V", 2, 3)]], []]
    texts = ["The dog runs .", "Two red kites ."]
    assert [sentence.srl for sentence in nlp("\n".join(texts)).sentences] == expected
    assert [doc.sentences[0].srl for doc in nlp.bulk_process(texts)] == expected


def test_without_a_labeller_it_says_how_to_get_one(labeller_run, tmp_path, monkeypatch):
    with pytest.raises(rlnli.InputError, match=r"^Roles need a labeller"):
        pipeline(tmp_path)
    monkeypatch.setenv("RLNLI_LABELLER", str(labeller_run))
    assert pipeline(tmp_path)("The dog runs .").sentences[0].srl
