"""Downloads from a server on the loopback address that fails as it is told to."""

import os
import random
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
import requests

from rlnli.support import downloading
from rlnli.support.downloading import WrongContent, download

CONTENT = random.Random(0).randbytes(10_000)


@pytest.fixture
def flaky(tmp_path, monkeypatch):
    """Each of ``faults`` spoils one answer: "cut" after 1,000 bytes, or else with that status."""
    state = SimpleNamespace(faults=[], starts=[], content=CONTENT, knows_ranges=True)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            start = int(self.headers.get("Range", "bytes=0-")[6:-1])
            state.starts.append(start)
            fault = state.faults.pop(0) if state.faults else None
            if isinstance(fault, int):
                self.send_error(fault)
                return
            start = start if state.knows_ranges else 0
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", str(len(state.content) - start))
            self.end_headers()
            self.wfile.write(state.content[start:][: 1000 if fault else None])

        def log_message(self, *_):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(downloading, "PAUSES", (0, 0))
    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,)).start()
        url, state.target = f"http://127.0.0.1:{http.server_port}/file", tmp_path / "file"
        state.get = lambda: download(url, state.target, lambda got: got.read_bytes() == CONTENT)
        yield state
        http.shutdown()


@pytest.mark.parametrize(
    ("faults", "knows_ranges", "starts"),
    [
        (["cut"] * 5, True, [0, 1000, 2000, 3000, 4000, 5000]),
        ([503, "cut", 429], True, [0, 0, 1000, 1000]),
        (["cut", "cut"], False, [0, 1000, 1000]),
    ],
)
def test_a_download_goes_on_from_where_it_stopped(flaky, tmp_path, faults, knows_ranges, starts):
    flaky.faults, flaky.knows_ranges = list(faults), knows_ranges
    flaky.get()
    assert flaky.starts == starts and flaky.target.read_bytes() == CONTENT
    assert list(tmp_path.iterdir()) == [flaky.target]


@pytest.mark.parametrize(
    ("first", "starts"), [(CONTENT, [1000]), (CONTENT[::-1], [1000, 0])], ids=["same", "changed"]
)
def test_the_next_command_resumes_or_starts_anew(flaky, tmp_path, first, starts):
    flaky.faults, flaky.content = ["cut", 503, 503], first
    with pytest.raises(requests.HTTPError):
        flaky.get()
    assert not flaky.target.exists()
    flaky.starts, flaky.content = [], CONTENT
    flaky.get()
    assert flaky.starts == starts and flaky.target.read_bytes() == CONTENT
    assert list(tmp_path.iterdir()) == [flaky.target]


@pytest.mark.parametrize(("faults", "tries"), [([404], 1), ([503] * 9, 3), (["cut"] * 9, 3)])
def test_tries_end_when_they_bring_nothing(flaky, faults, tries):
    flaky.faults, flaky.knows_ranges = list(faults), False
    with pytest.raises(requests.RequestException):
        flaky.get()
    assert len(flaky.starts) == tries


def test_wrong_content_is_not_kept(flaky, tmp_path):
    flaky.content = b"<html>"
    with pytest.raises(WrongContent):
        flaky.get()
    assert flaky.starts == [0] and not list(tmp_path.iterdir())


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_link_is_not_taken_for_a_begun_download(flaky, tmp_path, link):
    (tmp_path / "notes").write_text("mine")
    (tmp_path / ".file.abcd1234.partial/new").mkdir(parents=True)
    link(tmp_path / "notes", tmp_path / ".file.abcd1234.partial/new/file")
    flaky.get()
    assert flaky.starts == [0] and (tmp_path / "notes").read_text() == "mine"
