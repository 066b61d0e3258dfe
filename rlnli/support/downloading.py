"""Downloads that try again, and go on from where an earlier try or process stopped."""

import logging
import time
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path

import requests
import urllib3

from rlnli.support.progress import progress_bar
from rlnli.support.scratch import scratch_beside

logger = logging.getLogger(__name__)

PAUSES = (0.5, 1.0, 2.0, 4.0)  # In seconds, after each try in a row that brought nothing new.
_SECONDS_OF_SILENCE = 30
_CHUNK_BYTES = 2**16
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)


class WrongContent(ValueError):
    """A whole download does not have its published checksum."""


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _append_rest(url: str, partial: Path) -> None:
    start = _size(partial)
    # A range counts the bytes as they are sent, so they must not be compressed on the way.
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
    with requests.get(url, headers=headers, stream=True, timeout=_SECONDS_OF_SILENCE) as response:
        if start and response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # Nothing is left to send.
        response.raise_for_status()
        if response.status_code != HTTPStatus.PARTIAL_CONTENT:
            start = 0  # This server knows no ranges.
        rest = response.raw.length_remaining
        total = None if rest is None else start + rest
        with (
            partial.open("ab" if start else "wb", buffering=_CHUNK_BYTES) as file,
            progress_bar("Downloading", "B", total=total, initial=start) as bar,
        ):
            try:
                while chunk := response.raw.read1(_CHUNK_BYTES):
                    file.write(chunk)
                    bar.update(len(chunk))
            except urllib3.exceptions.HTTPError as error:
                raise requests.ConnectionError(error) from error
        if response.raw.length_remaining:
            raise requests.ConnectionError("The connection ended early.")


def _may_pass(error: requests.RequestException) -> bool:
    if error.response is not None:
        return error.response.status_code in _PASSING_STATUSES
    return isinstance(error, requests.ConnectionError | requests.Timeout)


def _complete(url: str, partial: Path) -> bool:
    """Return whether the file was put together from several answers."""
    furthest, failures, is_joined = _size(partial), 0, False
    while True:
        is_joined |= _size(partial) > 0
        try:
            _append_rest(url, partial)
            return is_joined
        except requests.RequestException as error:
            if _size(partial) > furthest:
                furthest, failures = _size(partial), 0
            if failures == len(PAUSES) or not _may_pass(error):
                raise
            logger.info("The download stopped (%s). Trying again.", type(error).__name__)
            time.sleep(PAUSES[failures])
            failures += 1


def download(
    url: str, target: Path, is_right: Callable[[Path], bool], *, save_as: Path | None = None
) -> None:
    """Save a file once it is whole and right. Until then its start is kept beside ``target``."""
    with scratch_beside(target, resumed=target.name) as scratch:
        partial = scratch / target.name
        for is_last_try in (False, True):
            is_joined = _complete(url, partial)
            if is_right(partial):
                partial.replace(save_as or target)
                return
            partial.unlink()
            if is_last_try or not is_joined:  # Else its parts may be of two versions of the file.
                raise WrongContent(url)
