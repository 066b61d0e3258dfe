"""What the server refuses, and how it says so."""

from dataclasses import dataclass

# By status, as text-embeddings-inference names them.
_ERROR_TYPES = {400: "Empty", 424: "Backend", 429: "Overloaded"}
_BODIES_IN_A_QUEUE = 10


@dataclass(frozen=True)
class Limits:
    bytes: int = 2_000_000  # Of a request's body, and the characters of all its inputs.
    inputs: int = 256  # Of a request.
    queue: int = 1024  # Inputs that are waiting or running.
    seconds: float = 30  # For a body to arrive.

    @property
    def queued_characters(self) -> int:
        return _BODIES_IN_A_QUEUE * self.bytes

    def admit(self, inputs: int) -> None:
        if not inputs:
            raise Refusal(400, "The request has no inputs.")
        require_at_most(inputs, self.inputs, "inputs")


def require_at_most(count: int, most: int, unit: str) -> None:
    if count > most:
        raise Refusal(413, f"The request has {count:,} {unit}; the limit is {most:,}.")


class Refusal(Exception):
    """Its message goes to the client alone."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status

    def body(self) -> dict[str, str]:
        return {"error": str(self), "error_type": _ERROR_TYPES.get(self.status, "Validation")}
