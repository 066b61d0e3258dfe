"""Listening, and stopping without losing a request."""

import gc
import ipaddress
import logging
import signal
import socket

import uvicorn

from pipelines.serving.app import make_app
from pipelines.serving.service import Service
from rlnli.errors import InputError

logger = logging.getLogger(__name__)

_SAMPLE = "A dog runs."


def bound_socket(host: str, port: int) -> socket.socket:
    """It takes no connection yet. Port 0 stands for any free one."""
    place = None
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        # localhost often names both kinds of address, and more clients try IPv4.
        family, kind, protocol, _, address = min(found, key=lambda one: one[0] != socket.AF_INET)
        place = socket.socket(family, kind, protocol)
        if not hasattr(socket, "SO_EXCLUSIVEADDRUSE"):  # On Windows it would share a live port.
            place.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        place.bind(address)
    except (OSError, UnicodeError) as error:
        if place:
            place.close()
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error}. Choose another --host or --port."
        ) from error
    return place


def make_server(service: Service, place: socket.socket, key: str | None) -> uvicorn.Server:
    is_local = ipaddress.ip_address(place.getsockname()[0]).is_loopback
    if not (is_local or key):
        logger.warning("Warning: anyone who can reach this address can use it. Set RLNLI_API_KEY.")
    config = uvicorn.Config(
        make_app(service, key=key, is_local=is_local),
        access_log=False,  # A path or a query may hold a text.
        log_config=None,
        log_level="error",
        lifespan="off",
        proxy_headers=False,
        server_header=False,
        ws="none",
    )
    return uvicorn.Server(config)


def serve(service: Service, place: socket.socket, key: str | None) -> None:
    """Return after SIGTERM or Ctrl-C, once every request under way has its reply."""
    model = service.model
    # What loads late is loaded now, and a damaged model fails here.
    model.predict([_SAMPLE if model.n_texts == 1 else (_SAMPLE, _SAMPLE)])
    for package in ("rlnli", "annotators"):  # They would speak of each batch, and may quote it.
        logging.getLogger(package).setLevel(logging.CRITICAL)
    server = make_server(service, place, key)
    for stop in (signal.SIGINT, signal.SIGTERM):
        # uvicorn raises the signal again when it is done, which would make that a failure.
        signal.signal(stop, server.handle_exit)
    gc.freeze()  # Else each full collection walks all of torch's objects while requests wait.
    place.listen(server.config.backlog)
    host, port = place.getsockname()[:2]
    address = f"[{host}]" if ":" in host else host
    logger.info(f"Serving {model.origin.name} at http://{address}:{port}")
    server.run([place])
