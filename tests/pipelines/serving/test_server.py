"""A real server on a free loopback port, against ``model.predict``."""

import copy
import json
import math
import os
import re
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache

import httpx
import pytest
from huggingface_hub import InferenceClient

import rlnli
from pipelines.serving.limits import Limits
from pipelines.serving.running import bound_socket, make_server
from pipelines.serving.service import Service
from rlnli.metrics.calibration import Calibration
from rlnli.tasks.claims.checker import Checker
from rlnli.tasks.pairs.zero_shot import ZeroShot
from tests.helpers import LABELS, ROOT, TINY, toy_pairs

PAIRS = [[row["text_a"], row["text_b"]] for row in toy_pairs(12, seed=3)]
PAIR, LONG = PAIRS[0], ["The dog runs. " * 200, "A dog moves"]
WITHOUT_TORCH = """
import sys
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name == "torch" else find(name, *rest)
from pipelines.cli import main
main(sys.argv[1:])
"""
load = cache(rlnli.load)


@pytest.fixture
def served(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ExitStack() as stack:

        def start(model, key=None, **limits):
            place = bound_socket("127.0.0.1", 0)
            place.listen()
            url = f"http://127.0.0.1:{place.getsockname()[1]}"
            server = make_server(Service(model, Limits(**limits)), place, key)
            (thread := threading.Thread(target=server.run, args=([place],))).start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            return stack.enter_context(httpx.Client(base_url=url, verify=False, timeout=60))

        yield start


@pytest.fixture
def model(esim_run):
    return load(esim_run)


@pytest.fixture
def ranker(model):
    """The matcher, as if all but its first label were irrelevant."""
    scorer = copy.copy(whole := model.scorers[0])
    scorer.task, scorer.labels = "ranking", ["irrelevant", "relevant"]
    scorer.probabilities = lambda pairs: whole.probabilities(pairs) @ [[0, 1], [1, 0], [1, 0]]
    return rlnli.Predictor([scorer])


def shares(scores):
    return {one["label"]: one["score"] for one in scores}


def assert_alike(scores, answer):
    assert shares(scores) == pytest.approx(answer.probabilities, abs=1e-5)
    assert [one["score"] for one in scores] == sorted(shares(scores).values(), reverse=True)


def test_pairs_get_the_models_answers_alone_in_a_batch_and_at_once(served, model):
    client, expected = served(model), model.predict(PAIRS)

    def ask(inputs, **more):
        return client.post("/predict", json={"inputs": inputs, **more}).json()

    with ThreadPoolExecutor(len(PAIRS)) as pool:
        at_once = list(pool.map(ask, PAIRS))
    for replies in (at_once, ask(PAIRS), ask([{"text": a, "text_pair": b} for a, b in PAIRS])):
        for scores, answer in zip(replies, expected, strict=True):
            assert_alike(scores, answer)
    assert set(at_once[0][0]) == {"label", "score"}
    raw = {label: math.exp(x) for label, x in shares(ask(PAIR, raw_scores=True)).items()}
    assert raw == pytest.approx(expected[0].probabilities, abs=1e-5)
    info = client.get("/info").json()
    assert list(info["model_type"]["classifier"]["id2label"].values()) == LABELS
    assert client.post("/rerank", json={"query": "a", "texts": ["b"]}).status_code == 424


def test_a_cut_text_and_an_abstention_are_marked(served, model):
    client = served(model.with_calibration(Calibration(temperature=20, abstain_below=0.99)))
    first = client.post("/predict", json={"inputs": LONG}).json()[0]
    assert first["truncated"] and first["abstain"]


def test_rerank_orders_as_rank_does(served, ranker):
    client, texts = served(ranker), ["A dog hunts", " ", "A dog moves", "A dog sleeps"]
    body = {"query": PAIR[0], "texts": texts}
    ranks = client.post("/rerank", json=body | {"return_text": True}).json()
    expected = ranker.rank(PAIR[0], texts)
    assert [(r["index"], r["text"]) for r in ranks] == [(r.index, r.text) for r in expected]
    assert [r["score"] for r in ranks] == pytest.approx([r.score or 0 for r in expected], abs=1e-5)
    raw = client.post("/", json=body | {"raw_scores": True}).json()[0]
    assert set(raw) == {"index", "score"}
    assert 1 / (1 + math.exp(-raw["score"])) == pytest.approx(expected[0].score, abs=1e-5)
    assert "reranker" in client.get("/info").json()["model_type"]
    assert client.post("/rerank", json=body | {"texts": []}).json()["error_type"] == "Empty"
    assert client.post("/rerank", json={"query": "q" * 900_000, "texts": texts}).status_code == 413


def test_rerank_on_a_scale_orders_by_the_expected_rating(served, model):
    scorer = copy.copy(model.scorers[0])
    scorer.task, scorer.labels = "rating", ["-3", "-2", "-1"]
    rater, texts = rlnli.Predictor([scorer]), ["A dog hunts", " ", "A dog moves", "A dog sleeps"]
    ranks = served(rater).post("/rerank", json={"query": PAIR[0], "texts": texts}).json()
    expected = rater.rank(PAIR[0], texts)
    assert [r["index"] for r in ranks] == [r.index for r in expected]
    assert [r["score"] for r in ranks] == pytest.approx([r.score or -3 for r in expected], abs=1e-5)


def test_check_gives_the_lines_of_rlnli_check(served, model, ranker):
    client = served(model, inputs=3)
    given = [
        ("🦉 It is late. The dog runs.", "A dog moves. A dog sleeps."),
        (["An owl.", "A cat."], "A cat"),
    ]
    claims = [{"document": document, "claim": claim} for document, claim in given]
    expected = list(map(Checker(model).line, rlnli.check(given, model=model)))
    assert client.post("/check", json={"inputs": claims}).json() == expected
    assert client.post("/check", json=claims[0] | {"id": 7}).json() == expected[0] | {"id": 7}
    for claim in ("A dog moves. " * 4, "a" * 601):
        assert client.post("/check", json=claims[0] | {"claim": claim}).status_code == 413
    assert served(ranker).post("/check", json=claims[0]).status_code == 424


def test_single_texts_and_an_expected_rating(served, tmp_path):
    rows = [{"text": pair[1], "label": str(1 + n % 3)} for n, pair in enumerate(PAIRS)]
    model = rlnli.train(rows, scale="ordinal", model="bilstm", out=tmp_path, settings=TINY)
    client, (answer,) = served(model), model.predict(["A dog moves"])
    alone = client.post("/predict", json={"inputs": "A dog moves"}).json()
    assert_alike(alone, answer)
    assert alone[0]["expected"] == pytest.approx(answer.expected, abs=1e-5)
    assert client.post("/predict", json={"inputs": [["A dog moves"]]}).json() == [alone]
    assert client.post("/predict", json={"inputs": PAIR}).status_code == 422


def test_hugging_faces_client(served, model, dcn_run, labeller_run):
    def client_of(one):
        url = str(served(one, "secret").base_url)
        return InferenceClient(url, provider="hf-inference", token="secret")

    client = client_of(model)
    assert_alike(client.text_classification(PAIR), model.predict([PAIR])[0])
    assert len(client.text_classification(PAIR, top_k=2)) == 2
    sorted_out = client.zero_shot_classification(
        PAIR[0], ["moves", "hunts"], hypothesis_template="A {}"
    )
    assert_alike(sorted_out, ZeroShot(model, ["moves", "hunts"], "A {}").predict(PAIR[:1])[0])
    assert client.health_check() and client.get_endpoint_info()["task"] == "nli"
    asked = ("The owl hunts in a barn.", "Who hunts?")
    found = client_of(load(dcn_run)).question_answering(*reversed(asked))
    assert found.answer == load(dcn_run).predict([asked])[0].text != ""
    reply = served(load(labeller_run)).post("/predict", json={"inputs": "The dog runs."}).json()
    assert reply["srl"] == load(labeller_run).predict(["The dog runs."])[0].srl != []


def test_bad_requests_are_refused_with_a_reason(served, model):
    client = served(model, bytes=5000, inputs=3)
    for status, body in [
        (400, {"inputs": []}),
        (400, {"inputs": ["", " "]}),
        (413, {"inputs": PAIRS[:4]}),
        (413, {"inputs": [["a"], ["b"]], "parameters": {"candidate_labels": ["x", "y"]}}),
        (422, {"inputs": "a", "parameters": {"candidate_labels": ["x"]}}),
        (413, {"inputs": ["a" * 5000, "b"]}),
        (413, iter([b" " * 3000] * 2)),  # In chunks, with no length stated.
        (413, {"inputs": LONG, "truncate": False}),
        (422, {"inputs": LONG, "truncation_direction": "Left"}),
        *((422, {"inputs": x}) for x in ("a", ["a", ""], list("abc"), [1, 2], None, [PAIR, "a"])),
        *((422, x) for x in (b"", b"[]", b"{}", b"\xff", b"[" * 4000)),
        (422, b'{"inputs": ["\\ud800", "a"]}'),
    ]:
        reply = client.post("/predict", content=json.dumps(body) if type(body) is dict else body)
        assert (reply.status_code, set(reply.json())) == (status, {"error", "error_type"}), body
    assert client.post("/predict", json={"inputs": PAIR}).is_success


def test_a_stated_size_is_refused_before_its_body_and_a_stalled_body_in_the_end(served, model):
    port = served(model, seconds=0.05).base_url.port
    for size, status in ((2_000_001, b"413"), (10, b"408")):
        with socket.create_connection(("127.0.0.1", port), timeout=60) as line:
            line.sendall(b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % size)
            assert line.recv(100).split()[1] == status


def test_a_key_guards_all_but_health_and_the_page(served, model):
    client = served(model, "secret")
    for given, status in (
        (b"", 401),
        (b"Bearer s\xe9", 401),
        (b"secret", 401),
        (b"Bearer secret", 200),
    ):
        headers = {"Authorization": given, "Host": "models.example"}
        assert client.get("/info", headers=headers).status_code == status
        assert client.post("/predict", json={"inputs": PAIR}, headers=headers).status_code == status
    assert all(client.get(path).is_success for path in ("/health", "/", "/page.js", "/page.css"))


def test_without_a_key_other_sites_pages_are_kept_out(served, model):
    client = served(model)
    for header, value, status in [
        ("Host", "localhost.example:80", 403),
        ("Host", "localhost:80", 200),
        ("Host", "[::1]:80", 200),
        ("Sec-Fetch-Site", "cross-site", 403),
        ("Sec-Fetch-Site", "same-origin", 200),
    ]:
        assert (
            client.post("/", json={"inputs": PAIR}, headers={header: value}).status_code == status
        )


def test_a_failure_is_logged_without_its_text(served, model, caplog):
    failing = copy.copy(model)
    failing.predict = lambda pairs: {}[pairs[0][0]]
    reply = served(failing).post("/predict", json={"inputs": PAIR})
    assert reply.status_code == 424 and "KeyError" in caplog.text and PAIR[0] not in caplog.text


def test_what_would_not_serve_is_refused_at_the_start(cli, esim_run, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "Cannot listen" in cli("serve", esim_run, "--port", port, status=2).err
    monkeypatch.setenv("RLNLI_API_KEY", "")
    assert "not empty" in cli("serve", esim_run, status=2).err
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "rlnli[serve]" in cli("serve", esim_run, status=2).err


@pytest.mark.skipif(os.name == "nt", reason="SIGTERM")
def test_an_export_is_served_without_torch_and_sigterm_loses_no_request():
    export, body = ROOT / "tests/stored/v5/export", json.dumps({"inputs": LONG}).encode()
    head = "POST /predict?dog HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer secret\r\n"
    head += f"Expect: 100-continue\r\nContent-Length: {len(body)}\r\n\r\n"
    command = [sys.executable, "-c", WITHOUT_TORCH, "serve", export, "--port", "0"]
    environment = os.environ | {"RLNLI_API_KEY": "secret"}
    with ExitStack() as stack:
        server = subprocess.Popen(command, cwd=ROOT, env=environment, stderr=subprocess.PIPE)
        stack.enter_context(server)
        stack.callback(server.kill)
        port = int(re.search(rb"http://127.0.0.1:(\d+)", server.stderr.readline())[1])
        assert httpx.get(f"http://127.0.0.1:{port}/info", trust_env=False).status_code == 401
        idle, busy = (socket.create_connection(("127.0.0.1", port), timeout=60) for _ in "ab")
        with idle, busy, busy.makefile("rb") as replies:
            busy.sendall(head.encode())
            assert b" 100 " in replies.readline()
            server.send_signal(signal.SIGTERM)
            assert idle.recv(1) == b""  # So it has begun to stop.
            busy.sendall(body)
            reply = replies.read().rpartition(b"\r\n\r\n")[2]
        assert_alike(json.loads(reply), load(export).predict([LONG])[0])
        assert (server.wait(60), server.stderr.read()) == (0, b"")
