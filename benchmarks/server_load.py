"""Time `rlnli serve`, with clients that send one pair a request, against batch prediction.

    python -m benchmarks.server_load CORPUS MODEL [--memory 100000]

The server is a process of its own on loopback, and shares the cores with its clients. It and
`model.predict` take turns, and each round has new test pairs, the same for both.
"""

import argparse
import asyncio
import json
import logging
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil

import rlnli
from benchmarks.serving import Pair, afresh
from benchmarks.timing import ROUNDS, in_turns, machine, print_against_last, through
from rlnli.corpus.storage import open_corpus

Shares = dict[str, float]
_REQUEST = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%b"
_READINGS = 10


@contextmanager
def started_server(model: str) -> Iterator[tuple[psutil.Process, int]]:
    program = [sys.executable, "-c", "from pipelines.cli import main; main()"]
    command = [*program, "serve", model, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL) as server:
        try:
            log = b""
            while not (found := re.search(rb"Serving .*:(\d+)\s", log)):
                if not (line := server.stderr.readline()):
                    raise RuntimeError(log.decode())
                log += line
            yield psutil.Process(server.pid), int(found[1])
        finally:
            server.terminate()


async def ask_all(
    port: int, pairs: Sequence[Pair], clients: int
) -> tuple[list[Shares], list[float]]:
    """Return the answers and their seconds. A library's client would cost more than the server."""
    waiting, answers, seconds = enumerate(pairs), {}, []

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for number, pair in waiting:
            body, started = json.dumps({"inputs": pair}).encode(), time.perf_counter()
            writer.write(_REQUEST % (len(body), body))
            head = await reader.readuntil(b"\r\n\r\n")
            reply = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            if not head.startswith(b"HTTP/1.1 200"):
                raise RuntimeError((head + reply).decode())
            answers[number] = {one["label"]: one["score"] for one in json.loads(reply)}
            seconds.append(time.perf_counter() - started)
        writer.close()

    await asyncio.gather(*(client() for _ in range(clients)))
    return [answers[number] for number in range(len(pairs))], seconds


def compare_rates(
    model: str, port: int, chunks: list[list[Pair]], clients: int, rounds: int
) -> None:
    predict = afresh(rlnli.load(model).predict)
    served, direct, seconds = [], [], []

    def serve(pairs: list[Pair]) -> None:
        answers, taken = asyncio.run(ask_all(port, pairs, clients))
        served.extend(answers)
        seconds.append(taken)

    def batch(pairs: list[Pair]) -> None:
        direct.extend(answer.probabilities for answer in predict(pairs))

    turns = {f"{clients} clients": through(serve, chunks, 1), "batch": through(batch, chunks, 1)}
    print_against_last(in_turns(turns, rounds))
    median, slow = 1000 * np.percentile(np.concatenate(seconds[1:]), [50, 95])
    print(f"a request: median {median:.0f} ms, p95 {slow:.0f} ms")
    both = list(zip(served, direct, strict=True))
    gap = max(abs(one[label] - other[label]) for one, other in both for label in other)
    changed = sum(max(one, key=one.get) != max(other, key=other.get) for one, other in both)
    print(f"of {len(both):,} answers, {changed} change label; the largest gap is {gap:.1e}")


def watch_memory(
    server: psutil.Process, port: int, pairs: list[Pair], clients: int, requests: int
) -> None:
    """Each request has a word that no other has, so that a cache without a bound would show."""
    step = requests // _READINGS
    for done in range(0, step * _READINGS, step):
        chosen = ((number, *pairs[number % len(pairs)]) for number in range(done, done + step))
        asyncio.run(ask_all(port, [(f"x{n} {a}", b) for n, a, b in chosen], clients))
        print(f"after {done + step:,}: {server.memory_info().rss / 1e6:.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("model")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--rounds", type=int, default=ROUNDS, help="timed, after one warm-up")
    parser.add_argument("--pairs", type=int, default=1600, help="pairs in a round")
    parser.add_argument("--memory", type=int, metavar="REQUESTS", help="watch memory instead")
    arguments = parser.parse_args()

    data, size = open_corpus(arguments.corpus)["test"][:], arguments.pairs
    pairs = list(zip(data["text_a"], data["text_b"], strict=True))
    chunks = [pairs[start : start + size] for start in range(0, len(pairs), size)]
    print(machine())
    logging.disable(logging.WARNING)  # A long pair may be cut to the model's max_length.
    with started_server(arguments.model) as (server, port):
        if arguments.memory:
            watch_memory(server, port, pairs, arguments.clients, arguments.memory)
        else:
            compare_rates(arguments.model, port, chunks, arguments.clients, arguments.rounds)


if __name__ == "__main__":
    main()
