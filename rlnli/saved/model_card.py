"""The README.md of a saved model."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rlnli.models import DCN, SRL
from rlnli.models.blueprint import Blueprint
from rlnli.support.markdown import escape, table

_USES = {
    "nli": (
        "It gives a pair of English texts one of these labels: {labels}.",
        'predict([("A dog runs.", "An animal moves.")])[0].probabilities',
    ),
    "paraphrase": (
        "It says whether two English texts mean the same, with these labels: {labels}.",
        'predict([("How do owls hunt?", "How does an owl catch prey?")])[0].probabilities',
    ),
    "ranking": (
        "It ranks English texts by how likely each is to answer a question. Its MAP and MRR leave "
        "out questions with no right answer.",
        'rank("When do owls hunt?", ["Owls are birds.", "Owls hunt at night."])',
    ),
}


def _in_transformers(blueprint: Blueprint) -> str:
    if not blueprint.backbone:
        return ""
    if blueprint.task == "ranking":
        how = "The sigmoid of its one logit is the probability of relevant, and `rank` works."
    else:
        how = "The softmax of its logits gives the same probabilities."
    if blueprint.model.model_dump()["symmetric"]:
        how += " They read one order of the texts, though, where rlnli takes the mean of both."
    return (
        "\n`AutoModelForSequenceClassification` and `CrossEncoder` open this folder too, with any "
        f"temperature already in its head. {how}\n"
    )


def _pair_model(blueprint: Blueprint, metrics: Mapping[str, Any]) -> tuple[str, str, str]:
    purpose, call = _USES[blueprint.task]
    length = blueprint.max_length
    reads = f"{length} pieces of a pair" if blueprint.backbone else f"{length} tokens of each text"
    teacher = ""
    if (taught := metrics.get("train_rows_model_labelled_only")) is not None:
        teacher = f" It also learnt from a teacher; {taught:,} pairs were model-labelled alone."
    return (
        purpose.format(labels=escape(", ".join(blueprint.labels))),
        call,
        f"It reads up to {reads}. Trained on "
        f"{metrics['train_rows']:,} pairs, {metrics['train_rows_with_several_votes']:,} of them "
        f"with several votes, and checked on {metrics['dev']['n']:,} dev pairs.{teacher}",
    )


def _labeller(blueprint: Blueprint, metrics: Mapping[str, Any]) -> tuple[str, str, str]:
    roles = escape(", ".join(tag.removeprefix("B-") for tag in blueprint.labels[1::2]))
    return (
        f"It finds the predicates of an English text, and their spans in these roles: {roles}.",
        'predict(["A dog chases the ball."])[0].srl',
        f"It reads a text in windows of {blueprint.max_length} tokens. Trained on "
        f"{metrics['train_rows']:,} sentences with {metrics['train_predicates']:,} predicates, and "
        f"checked on {metrics['dev']['n']:,} dev predicates.",
    )


def _answerer(blueprint: Blueprint, metrics: Mapping[str, Any]) -> tuple[str, str, str]:
    return (
        "It answers an English question with a span of a passage. It always gives an answer.",
        'predict([("Owls hunt at night.", "When do owls hunt?")])[0].text',
        f"It reads a passage in windows of {blueprint.max_length} tokens. Trained on "
        f"{metrics['train_rows']:,} questions, and checked on {metrics['dev']['n']:,} of dev.",
    )


def _annotators(blueprint: Blueprint) -> str:
    if not blueprint.annotators:
        return ""
    rows = [(name, own.annotator, own.checksum) for name, own in blueprint.annotators.items()]
    return f"""
## Annotators

It annotates raw text as its corpus was annotated. A role labeller lies in this folder. Stanza's \
models do not: name their folder with `--stanza`, `RLNLI_STANZA` or `rlnli.load(..., stanza=)`.

{table(["Reads", "From", "Checksum"], rows)}
"""


def model_card(
    blueprint: Blueprint, settings: Mapping[str, Any], metrics: Mapping[str, Any]
) -> str:
    vectors = settings["vectors"]
    # A model is made to be shared, so its card names no folder of the trainer's.
    shown = {**settings, "vectors": Path(vectors).name if vectors else None}
    if blueprint.backbone:
        shown = {k: v for k, v in shown.items() if not k.startswith(("embedder.", "vectors"))}
    dev = metrics["dev"]
    describe = {DCN: _answerer, SRL: _labeller}.get(blueprint.name, _pair_model)
    purpose, call, data = describe(blueprint, metrics)
    return f"""# An rlnli model: {blueprint.name}

{purpose}

```python
import rlnli

model = rlnli.load("path/to/this/folder")
print(model.{call})
```
{_in_transformers(blueprint)}
## Training

{data} The weights are those of step {metrics["best_step"]:,}, which did best there, so these \
scores flatter it a little.

{table(["Dev metric", "Value"], [(k, f"{v:.4f}") for k, v in dev.items() if isinstance(v, float)])}
{_annotators(blueprint)}
## Settings

{table(["Key", "Value"], list(shown.items()))}
"""
