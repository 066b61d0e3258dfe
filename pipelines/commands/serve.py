"""``rlnli serve``."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated

from typer import Argument, Option

from pipelines.flags.base import Command
from pipelines.flags.shared import MovedStanza
from pipelines.serving.limits import Limits
from rlnli.errors import InputError, import_extra


@dataclass(kw_only=True)
class Serve(Command):
    """Answer over HTTP as text-embeddings-inference does, with a page to try the model on."""

    model: Annotated[str, Argument(metavar="MODEL", help="A run, an export, or hf:NAME.")]
    host: Annotated[str, Option(metavar="ADDRESS", help="0.0.0.0 opens it to other machines.")] = (
        "127.0.0.1"
    )
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")] = 8080
    api_key: Annotated[
        str | None,
        Option(
            metavar="KEY",
            help="What clients must send. Other users of this machine can read a flag, so prefer "
            "the variable.  [default: $RLNLI_API_KEY]",
        ),
    ] = field(default=None, repr=False)
    max_bytes: Annotated[int, Option(min=1, help="Of one request.")] = Limits.bytes
    max_inputs: Annotated[int, Option(min=1, help="Of one request.")] = Limits.inputs
    max_queue: Annotated[int, Option(min=1, help="Inputs that may wait.")] = Limits.queue
    stanza: MovedStanza = None

    @property
    def _key(self) -> str | None:
        return os.environ.get("RLNLI_API_KEY") if self.api_key is None else self.api_key

    def check(self) -> None:
        for module in ("fastapi", "uvicorn"):
            import_extra(module, extra="serve")
        key = self._key
        # An empty one is most often a variable that was not set, and must not open the server.
        if key is not None and not (key and all("!" <= letter <= "~" for letter in key)):
            raise InputError("The key must be ASCII without spaces, and not empty.")
        if not self.host:
            raise InputError("--host is empty.")

    def run(self) -> Iterator[str]:
        from pipelines.serving.running import bound_socket, serve
        from pipelines.serving.service import Service
        from rlnli.loading import open_model

        limits = Limits(self.max_bytes, self.max_inputs, self.max_queue)
        with bound_socket(self.host, self.port) as place:  # Before a model takes time to load.
            model = open_model(self.model, stanza=self.stanza)
            serve(Service(model, limits), place, self._key)
        yield "Stopped."
