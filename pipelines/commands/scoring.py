"""The commands that use a trained model."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from pipelines.commands.options import (
    Annotator,
    Encoding,
    Id,
    IgnoreLabel,
    Label,
    LabelMap,
    Model,
    MovedStanza,
    Sheet,
    SplitName,
    TextA,
    TextB,
    VoteCount,
    Votes,
    column_option,
    read_options,
)
from pipelines.steps import Step

_Inputs = Annotated[Path | None, Argument(metavar="[FILE_OR_CORPUS]", help="Pairs or questions.")]
_Premise = Annotated[
    str | None, Option("--premise", "--context", metavar="TEXT", help="One pair's first text.")
]
_Hypothesis = Annotated[
    str | None, Option("--hypothesis", "--question", metavar="TEXT", help="Its second text.")
]


def evaluate(
    model: Annotated[
        Path, Argument(metavar="RUN", help="A run, hf:NAME, or a file of predictions.")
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
    group_by: Annotated[
        str | None, column_option("Tells apart questions that are worded alike.")
    ] = None,
    text_a: TextA = None,
    text_b: TextB = None,
    label: Label = None,
    votes: Votes = None,
    label_map: LabelMap = None,
    ignore_label: IgnoreLabel = None,
    encoding: Encoding = "utf-8",
    stanza: MovedStanza = None,
    annotator: Annotator = None,
    vote_count: VoteCount = None,
    sheet: Sheet = None,
) -> Step:
    """Score a model against gold labels and votes."""
    from pipelines.steps.evaluate import Evaluate

    options = read_options(
        encoding,
        (label_map, ignore_label),
        sheet,
        annotator=annotator,
        vote_count=vote_count,
        text_a=text_a,
        text_b=text_b,
        label=label,
        votes=votes,
        group_by=group_by,
    )
    return Evaluate(model, data, options, split, as_json, stanza, questions)


def predict(
    model: Model,
    data: _Inputs = None,
    premise: _Premise = None,
    hypothesis: _Hypothesis = None,
    split: SplitName = None,
    text_a: TextA = None,
    text_b: TextB = None,
    id_column: Id = None,
    encoding: Encoding = "utf-8",
    stanza: MovedStanza = None,
    sheet: Sheet = None,
    squad: Annotated[
        bool, Option("--squad", help="For dcn: print SQuAD's prediction file, answers by id.")
    ] = False,
) -> Step:
    """Print each pair's probabilities, or each question's answer, as JSON Lines, in order."""
    from pipelines.steps.predict import Predict

    options = read_options(encoding, None, sheet, text_a=text_a, text_b=text_b, id=id_column)
    return Predict(model, data, options, split, premise, hypothesis, stanza, squad)


def explain(
    model: Model,
    data: _Inputs = None,
    out: Annotated[Path, Option(metavar="FILE", help="The page.")] = Path("explanation.html"),
    premise: _Premise = None,
    hypothesis: _Hypothesis = None,
    limit: Annotated[int, Option(metavar="N", min=1, help="The most rows to show.")] = 20,
    split: SplitName = None,
    text_a: TextA = None,
    text_b: TextB = None,
    id_column: Id = None,
    label: Label = None,
    votes: Votes = None,
    label_map: LabelMap = None,
    ignore_label: IgnoreLabel = None,
    annotator: Annotator = None,
    vote_count: VoteCount = None,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
    stanza: MovedStanza = None,
) -> Step:
    """Write a page that shows how a model came to its answers, the worst first."""
    from pipelines.steps.explain import Explain

    options = read_options(
        encoding,
        (label_map, ignore_label),
        sheet,
        annotator=annotator,
        vote_count=vote_count,
        text_a=text_a,
        text_b=text_b,
        id=id_column,
        label=label,
        votes=votes,
    )
    return Explain(out, model, data, options, limit, split, premise, hypothesis, stanza)
