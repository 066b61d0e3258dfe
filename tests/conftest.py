import gc
import logging
import string
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import datasets
import hypothesis
import pytest
import torch

import rlnli
from pipelines.cli import main
from rlnli.training import choosing
from rlnli.training.curves import Curves
from tests.helpers import FITTING, TINY, TINY_LABELLER, toy_pairs, toy_roles
from tests.span_helpers import FITTING_DCN, toy_questions
from tests.stanza_fixtures import stanza_folder  # noqa: F401

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")
datasets.disable_progress_bars()
torch.set_num_threads(1)  # Tiny tensors gain nothing from threads.


def pytest_collection_finish():
    gc.freeze()  # Else each full collection walks all that torch and transformers imported.


@pytest.fixture(autouse=True)
def _own_cache_and_annotators(tmp_path_factory, monkeypatch):
    """Keep the models and the cache of whoever runs the tests out of them."""
    monkeypatch.setenv("RLNLI_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("RLNLI_STANZA", str(tmp_path_factory.getbasetemp() / "no stanza"))
    monkeypatch.delenv("RLNLI_LABELLER", raising=False)


@pytest.fixture(scope="session", autouse=True)
def _skipped_drawing():
    """Drawing an epoch's figures takes longer than training a tiny model for that epoch."""
    draw, Curves._draw = Curves._draw, lambda *_: None
    yield draw
    Curves._draw = draw


@pytest.fixture
def figures(_skipped_drawing, monkeypatch):
    monkeypatch.setattr(Curves, "_draw", _skipped_drawing)


@pytest.fixture
def cli(capsys):
    """Run a command in this process and check its exit status."""

    def run(*arguments, status=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        output = capsys.readouterr()
        assert (stop.value.code or 0) == status, output.err
        return output

    yield run
    for package in ("rlnli", "annotators", "pipelines"):
        logging.getLogger(package).handlers.clear()


@pytest.fixture(scope="session")
def encoder_run(tmp_path_factory):
    out = tmp_path_factory.mktemp("encoder")
    rlnli.train(toy_pairs(seed=5), model="marker", out=out, settings=TINY)
    return out


@pytest.fixture(scope="session")
def esim_run(tmp_path_factory):
    """A model that gets every toy pair right."""
    out = tmp_path_factory.mktemp("esim")
    settings = TINY | FITTING
    rlnli.train(toy_pairs(96), dev=toy_pairs(seed=1), model="esim", out=out, settings=settings)
    return out


@pytest.fixture(scope="session")
def labeller_run(tmp_path_factory):
    """A labeller that gets every toy sentence right."""
    out = tmp_path_factory.mktemp("srl")
    settings = TINY_LABELLER | FITTING | {"model.detector_hidden": 16, "epochs": 12}
    rlnli.train(toy_roles(128), dev=toy_roles(seed=1), model="srl", out=out, settings=settings)
    return out


@pytest.fixture(scope="session")
def dcn_run(tmp_path_factory):
    """A DCN that gets every toy question right."""
    out = tmp_path_factory.mktemp("dcn")
    dev = toy_questions(6, seed=1)
    rlnli.train(toy_questions(48), dev=dev, model="dcn", out=out, settings=FITTING_DCN)
    return out


@pytest.fixture
def annotators(tmp_path, monkeypatch):
    """Install a package whose annotator tags each token by its length."""
    package = tmp_path / "site" / "length_tagger-1.dist-info"
    package.mkdir(parents=True)
    (package / "METADATA").write_text("Metadata-Version: 2.1\nName: length-tagger\nVersion: 1\n")
    points = "[rlnli.annotators]\nlength = tests.helpers:LengthAnnotator"
    (package / "entry_points.txt").write_text(points)
    monkeypatch.syspath_prepend(package.parent)


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serve a folder on the loopback address, with an empty download cache."""
    folder, requests = tmp_path / "served", []
    folder.mkdir()

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    monkeypatch.setenv("RLNLI_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,)).start()
        url = f"http://127.0.0.1:{http.server_port}"
        yield SimpleNamespace(folder=folder, url=url, requests=requests)
        http.shutdown()


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    """An untrained Hugging Face encoder that spells most words letter by letter."""
    from transformers import BertConfig, BertModel, BertTokenizer

    letters = [prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase]
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "dog", "cat", "runs", "the", *letters]
    config = BertConfig(
        vocab_size=len(pieces),
        hidden_size=8,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=8,
        max_position_embeddings=32,
        initializer_range=0.5,
    )
    folder = tmp_path_factory.mktemp("bert")
    torch.manual_seed(0)
    BertModel(config).save_pretrained(folder)
    BertTokenizer(vocab={piece: row for row, piece in enumerate(pieces)}).save_pretrained(folder)
    return folder


@pytest.fixture
def tiny_defaults(tiny_bert, monkeypatch):
    """A run that names no model picks a backbone that needs no download."""
    tiny = (choosing.Candidate(str(tiny_bert), 1, "is tiny"),)
    monkeypatch.setattr(choosing, "BACKBONES", dict.fromkeys(choosing.BACKBONES, tiny))
