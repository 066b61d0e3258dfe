import shutil

import pytest
from pydantic import create_model

import rlnli
from rlnli.corpus.storage import corpus_record, open_corpus
from rlnli.metrics.calibration import Calibration
from rlnli.models import NETWORKS
from rlnli.tasks.pairs.teacher_identity import _FORMAT_4, TeacherIdentity
from tests.helpers import ROOT

STORED = ROOT / "tests" / "stored"
# As corpora of format 4 name these models.
EARLIER = {
    "v1/out/dman": "848cce319c8e059debfd423a0e702cc73940794f813a5bbfbeae4aff2a9652cb",
    "v1/out/esim": "c84366d6e45bd6746ff10296fb170f51b2acd4bd4a86f5379cfeed10a74e8182",
    "v1/out/encoder": "4ef2287882f9f54ecfc7f1964212036804236643ec546ca0e57051eaf523ada1",
    "v2/out/him": "14b8ab9f428d28c4a742212d0f505c7669bbca970ed30b5f45e2b2cbdc93028a",
    "v3/out/san": "da2c18ddd85c72c64c4c7ea29da822a617b4a87ec7ea2306e426693c4cf2d2ec",
    "v3/out/mwan": "7c2dbcce3d430445877cc5d84085e76fcbdef59bebb707a55acbf70361dbad2b",
    "v4/export": "4862458bf4fb473b51dc108797eb3dd3e7d51d29991f9d0cc0f98c467ef6fea0",
    "v4/teacher": "2bec961329429cfaf7511a87ae6f6e403df6db896c3e675ee32a145e847504cd",
}
TEACHERS = {digest: {"model": f"run {digest[:8]}"} for digest in EARLIER.values()}


@pytest.mark.parametrize("name", EARLIER)
def test_a_teacher_is_known_after_a_new_key_a_renamed_class_and_recalibration(name):
    model = rlnli.load(STORED / name)
    before = TeacherIdentity(model)
    digest, answers = before.digest, before.answers_digest
    for scorer in model.scorers:
        if network := getattr(scorer, "network", None):
            later = create_model("Renamed", __base__=type(network.settings), new_key=(int, 1))
            network.settings = later(**network.settings.model_dump())
    identity = TeacherIdentity(model.with_calibration(Calibration(temperature=3.0)))
    assert identity.digest == digest
    # A new key may change the answers, so those in the cache are not used. An export has none.
    assert (identity.answers_digest == answers) == (name == "v4/export")
    assert identity.keys_in(TEACHERS | {digest: {"model": "x"}}) == [EARLIER[name], digest]


def test_the_digest_of_a_stored_model_never_changes():
    digest = "db2ce0de17f21c21fd9848cf6b7c8893ebcffea460b9383db37dc7d5141319c1"
    assert TeacherIdentity(rlnli.load(STORED / "v2/out/him")).digest == digest


def test_every_key_of_the_earlier_digest_can_still_be_read():
    for name, (_, keys) in _FORMAT_4.items():
        assert set(keys.split()) <= set(NETWORKS[name].Settings.model_fields)


def test_a_hugging_face_teacher_is_known_in_a_renamed_folder(tmp_path):
    folder = shutil.copytree(STORED / "v4/teacher/model", tmp_path / "renamed")
    earlier = "768353b3c25a1cb1ea3ab728e02db131b1b63303ccbb26b149d9bf1db71e0a27"
    teachers = TEACHERS | {earlier: {"model": "model 768353b3"}}
    assert earlier in TeacherIdentity(rlnli.load(f"hf:{folder}")).keys_in(teachers)


def test_teaching_a_stored_corpus_again_counts_its_teacher_once(cli, tmp_path):
    corpus = shutil.copytree(STORED / "v4/corpus", tmp_path / "corpus")
    for name in ("moved", "again"):
        teacher = shutil.copytree(STORED / "v4/teacher", tmp_path / name)
        cli("teach", corpus, "--teacher", teacher)
        assert len(corpus_record(corpus).teachers) == 1
        assert set(map(len, open_corpus(corpus)["train"]["model_votes"])) == {1}
