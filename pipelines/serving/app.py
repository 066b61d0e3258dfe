"""The routes, and what every request passes before it reaches the model."""

import asyncio
import hmac
import ipaddress
import logging
import traceback
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from pydantic_core import from_json, to_json
from starlette.requests import ClientDisconnect

from pipelines.serving.limits import Limits, Refusal
from pipelines.serving.service import Service
from rlnli.errors import InputError

logger = logging.getLogger(__name__)

Handler = Callable[[Request], Awaitable[Response]]
_PAGE = {
    "/": ("index.html", "text/html"),
    "/page.js": ("page.js", "text/javascript"),
    "/page.css": ("page.css", "text/css"),
}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}
_REFUSAL_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}


def _is_local_name(host: str) -> bool:
    """A site can point a name of its own at this machine, but not localhost or a bare address."""
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    if name.lower().rpartition(".")[2] == "localhost":
        return True
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def _admit(request: Request, key: str | None, *, is_local: bool) -> None:
    """Without a key, other sites' pages in a visitor's browser are still kept out."""
    headers = request.headers
    if key:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        is_right = hmac.compare_digest(given.strip().encode("latin-1"), key.encode())
        if scheme.lower() != "bearer" or not is_right:
            raise Refusal(401, "Send the key as 'Authorization: Bearer KEY'.")
    elif is_local and not _is_local_name(headers.get("host", "localhost")):
        raise Refusal(403, "Ask for localhost or an address. Under other names it needs a key.")
    elif request.method == "POST" and headers.get("sec-fetch-site", "").endswith("-site"):
        raise Refusal(403, "Another site's page may not use this server.")


async def _content(request: Request, limits: Limits) -> object:
    body, stated = bytearray(), int(request.headers.get("content-length", 0))
    try:
        async with asyncio.timeout(limits.seconds):
            if stated <= limits.bytes:
                async for part in request.stream():
                    body += part
                    if len(body) > limits.bytes:
                        break
    except (TimeoutError, ClientDisconnect):
        raise Refusal(408, f"The body did not arrive in {limits.seconds:g} seconds.") from None
    if max(stated, len(body)) > limits.bytes:
        raise Refusal(413, f"The body is over the limit of {limits.bytes:,} bytes.")
    try:
        return from_json(body, allow_inf_nan=False, cache_strings="keys")
    except ValueError as error:
        raise Refusal(422, f"The body is not JSON in UTF-8: {error}.") from None


def _refused(error: Exception) -> Response:
    if isinstance(error, Refusal):
        refusal = error
    elif isinstance(error, InputError):
        refusal = Refusal(422, str(error))
    else:  # Its message is left out, since it may quote a text.
        frames = "".join(traceback.format_tb(error.__traceback__))
        logger.error("A request failed with %s:\n%s", type(error).__name__, frames)
        refusal = Refusal(424, "The model failed on this request.")
    headers = _REFUSAL_HEADERS.get(refusal.status)
    return Response(to_json(refusal.body()), refusal.status, headers, "application/json")


def _constant(content: bytes, kind: str) -> Handler:
    async def handle(_: Request) -> Response:
        return Response(content, headers=_PAGE_HEADERS, media_type=kind)

    return handle


def make_app(service: Service, *, key: str | None = None, is_local: bool = True) -> FastAPI:
    """The routes are plain ones, so that a body is read only after its key and size are checked."""

    def guarded(answer: Callable[[Any], Awaitable[Any]]) -> Handler:
        async def handle(request: Request) -> Response:
            try:
                _admit(request, key, is_local=is_local)
                has_body = request.method == "POST"
                reply = await answer(await _content(request, service.limits) if has_body else None)
                return Response(to_json(reply), media_type="application/json")
            except Exception as error:
                return _refused(error)

        return handle

    async def by_its_body(content: Any) -> Any:
        is_query = isinstance(content, dict) and "query" in content
        return await (service.rerank if is_query else service.predict)(content)

    # Traces would hold what the log leaves out.
    app = FastAPI(openapi_url=None, telemetry={"tracing": False, "metrics": False, "logs": False})
    posts = {"/predict": service.predict, "/rerank": service.rerank, "/check": service.check}
    for path, answer in (posts | {"/": by_its_body}).items():
        app.add_route(path, guarded(answer), ["POST"])
    app.add_route("/info", guarded(service.info), ["GET"])
    app.add_route("/health", _constant(b"", "text/plain"), ["GET"])
    for path, (name, kind) in _PAGE.items():
        content = (Path(__file__).with_name("page") / name).read_bytes()
        app.add_route(path, _constant(content, kind), ["GET"])
    return app
