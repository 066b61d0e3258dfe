"""``rlnli evaluate``."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from pipelines.flags.reading import ReadsLabels
from pipelines.flags.shared import (
    AsCheck,
    AsJson,
    MovedStanza,
    SplitName,
    Template,
    ZeroShot,
    categories_of,
)


@dataclass(kw_only=True)
class Evaluate(ReadsLabels):
    """Score a model against gold labels and votes."""

    files = ("model", "data")

    model: Annotated[str, Argument(metavar="RUN", help="A run, hf:NAME, or a file of predictions.")]
    data: Annotated[Path, Argument(metavar="FILE_OR_CORPUS", help="Labelled pairs or questions.")]
    as_json: AsJson = False
    as_check: AsCheck = False
    zero_shot: ZeroShot = None
    template: Template = None
    split: SplitName = None
    questions: Annotated[
        Literal["answerable", "clean", "all"] | None,
        Option(
            help="The questions in MAP and MRR: those with a right answer, those with a right and "
            "a wrong one, or all, where one with no right answer scores 0.  [default: answerable]"
        ),
    ] = None
    stanza: MovedStanza = None

    def run(self) -> Iterable[str]:
        from pipelines.readers.scored import model_or_predictions, source_at
        from pipelines.reports.scores import score_lines
        from rlnli.api.evaluating import Scored, scores_of
        from rlnli.api.predicting import open_predictor

        model: Scored
        if self.zero_shot is None and self.template is None:
            model = model_or_predictions(self.model, self.options)
        else:
            categories = categories_of(self.zero_shot)
            model = open_predictor(self.model, categories, self.template, self.stanza)
        source = source_at(self.data, self.options, self.split)
        scores = scores_of(model, source, self.questions, self.stanza, check=self.as_check)
        report = scores.report()
        return [json.dumps(report)] if self.as_json else score_lines(report, scores.meanings)
