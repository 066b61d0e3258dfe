"""The commands that use a trained model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from pipelines.commands.file_flags import reads_labels, without_labels
from pipelines.commands.options import (
    Model,
    MovedStanza,
    SplitName,
    model_source,
)
from pipelines.steps import Step

if TYPE_CHECKING:
    from rlnli.data.rows.options import ReadOptions

_Inputs = Annotated[Path | None, Argument(metavar="[FILE_OR_CORPUS]", help="Pairs or questions.")]
_Premise = Annotated[
    str | None, Option("--premise", "--context", metavar="TEXT", help="One pair's first text.")
]
_Hypothesis = Annotated[
    str | None, Option("--hypothesis", "--question", metavar="TEXT", help="Its second text.")
]


@reads_labels("model", "data")
def evaluate(
    options: "ReadOptions",
    model: Annotated[
        str, Argument(metavar="RUN", help="A run, hf:NAME, or a file of predictions.")
    ],
    data: Annotated[Path, Argument(metavar="FILE_OR_CORPUS", help="Labelled pairs or questions.")],
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    split: SplitName = None,
    questions: Annotated[
        Literal["answerable", "clean", "all"] | None,
        Option(
            help="The questions in MAP and MRR: those with a right answer, those with a right and "
            "a wrong one, or all, where one with no right answer scores 0.  [default: answerable]"
        ),
    ] = None,
    stanza: MovedStanza = None,
) -> Step:
    """Score a model against gold labels and votes."""
    from pipelines.steps.evaluate import Evaluate

    return Evaluate(model_source(model), data, options, split, as_json, stanza, questions)


@reads_labels("data")
def predict(
    options: "ReadOptions",
    model: Model,
    data: _Inputs = None,
    premise: _Premise = None,
    hypothesis: _Hypothesis = None,
    split: SplitName = None,
    stanza: MovedStanza = None,
    squad: Annotated[
        bool, Option("--squad", help="For dcn: print SQuAD's prediction file, answers by id.")
    ] = False,
) -> Step:
    """Print each pair's probabilities, or each question's answer, as JSON Lines, in order."""
    from pipelines.steps.predict import Predict

    return Predict(
        model_source(model),
        data,
        without_labels(options),
        split,
        premise,
        hypothesis,
        stanza,
        squad,
    )


@reads_labels("data")
def explain(
    options: "ReadOptions",
    model: Model,
    data: _Inputs = None,
    out: Annotated[Path, Option(metavar="FILE", help="The page.")] = Path("explanation.html"),
    premise: _Premise = None,
    hypothesis: _Hypothesis = None,
    limit: Annotated[int, Option(metavar="N", min=1, help="The most rows to show.")] = 20,
    split: SplitName = None,
    stanza: MovedStanza = None,
) -> Step:
    """Write a page that shows how a model came to its answers, the worst first."""
    from pipelines.steps.explain import Explain

    return Explain(
        out, model_source(model), data, options, limit, split, premise, hypothesis, stanza
    )
