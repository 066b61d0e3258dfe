"""The bodies of requests and replies, as text-embeddings-inference (TEI) has them."""

import math
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveInt, ValidationError

from pipelines.serving.limits import Refusal

_LEAST_PROBABILITY = 1e-300  # JSON has no minus infinity.
# The keys under which Hugging Face's pipelines and client send a pair.
_KEYED_PAIRS = (("text", "text_pair"), ("context", "question"))


def _texts(item: Any) -> Any:
    if isinstance(item, dict):
        for keys in _KEYED_PAIRS:
            if keys[0] in item:
                return [item[key] for key in keys if key in item]
    return [item] if isinstance(item, str) else item


Input = Annotated[list[str], Field(min_length=1, max_length=2), BeforeValidator(_texts)]
Short = Annotated[str, Field(max_length=300)]  # A template is copied for each category.


class Body(BaseModel):
    model_config = ConfigDict(strict=True)


class Scoring(Body):
    raw_scores: bool = False
    truncate: bool | None = None
    truncation_direction: Literal["Left", "Right", "left", "right"] | None = None


class Parameters(Body):
    """Of Hugging Face's inference API."""

    top_k: PositiveInt | None = None
    function_to_apply: Literal["softmax", "none"] | None = None
    candidate_labels: list[Short] | None = None
    hypothesis_template: Short | None = None
    multi_label: Literal[False] | None = None


class PredictBody(Scoring):
    inputs: Any
    parameters: Parameters | None = None

    @property
    def is_batch(self) -> bool:
        """A list of strings is one text or one pair, and never a batch."""
        return isinstance(self.inputs, list) and not (
            self.inputs and all(isinstance(item, str) for item in self.inputs)
        )


class Inputs(Body):
    inputs: list[Input]


class RerankBody(Scoring):
    query: str
    texts: list[str]
    return_text: bool = False


class Claim(Body):
    document: str | list[str]
    claim: str
    id: str | int | None = None

    @property
    def passages(self) -> list[str]:
        return [self.document] if isinstance(self.document, str) else self.document


class Claims(Body):
    inputs: list[Claim]


Kind = TypeVar("Kind", bound=Body)


def parsed(kind: type[Kind], content: object) -> Kind:
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
        place = ".".join(map(str, fault["loc"])) or "The body"
        advice = ""
        if kind is Inputs:
            advice = (
                ' Send "text", ["first", "second"], or a batch such as [["a", "b"], ["c", "d"]].'
            )
        raise Refusal(422, f"{place}: {fault['msg']}.{advice}") from None


def log_of(probability: float) -> float:
    return math.log(max(probability, _LEAST_PROBABILITY))


def label_scores(line: dict[str, Any], *, raw: bool) -> list[dict[str, Any]]:
    """List the labels from the likeliest down. The first has whatever else ``line`` says."""
    ranked = sorted(line["probabilities"].items(), key=lambda item: -item[1])
    scores = [{"label": label, "score": log_of(p) if raw else p} for label, p in ranked]
    scores[0] |= {key: line[key] for key in line if key not in ("id", "label", "probabilities")}
    return scores
