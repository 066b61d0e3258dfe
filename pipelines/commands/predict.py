"""``rlnli predict``."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Any

from typer import Option

from pipelines.flags.inputs import RunsOnInputs
from pipelines.flags.reading import IgnoresLabels
from pipelines.flags.shared import TableOut, Template, ZeroShot, categories_of
from rlnli.errors import InputError


@dataclass(kw_only=True)
class Predict(RunsOnInputs, IgnoresLabels):
    """Print each row's probabilities, or each question's answer, as JSON Lines, in order."""

    annotator: Annotated[
        str | None,
        Option(
            metavar="COLUMN|NAME",
            help="Answer as the annotator in this column would. With no file, one name.",
        ),
    ] = None
    out: TableOut = None
    zero_shot: ZeroShot = None
    template: Template = None
    squad: Annotated[
        bool, Option("--squad", help="For dcn: print SQuAD's prediction file, answers by id.")
    ] = False

    @property
    def reading(self) -> dict[str, Any]:
        """The label map and the annotator are for the model's answers."""
        own = ("label_map", "annotator")
        return {key: value for key, value in super().reading.items() if key not in own}

    def check(self) -> None:
        from rlnli.support.table_files import require_new_table

        super().check()
        if self.out and self.squad:
            raise InputError("--squad prints a format of its own, and takes no --out.")
        if self.out:
            require_new_table(self.out)

    def run(self) -> Iterator[str]:
        from rlnli.api.predicting import open_predictor
        from rlnli.data.rows.labels import LabelRules
        from rlnli.tasks.answer_table import write_answers

        categories = categories_of(self.zero_shot)
        model = open_predictor(self.model, categories, self.template, self.stanza)
        source = replace(self.source(), renames=LabelRules(self.label_map))
        if self.annotator and self.data:
            source = model.asking(source, self.annotator, None)
        elif self.annotator:
            source = model.asking(source, None, [self.annotator])
        if self.squad:
            yield json.dumps(model.texts_by_id(source))
        elif self.premise is not None and model.n_texts == 1:
            raise InputError(f"{self.model} labels single texts. Give it a file, or --text TEXT.")
        elif self.out:
            yield f"Saved {self.out}: {write_answers(self.out, model, source):,} rows."
        else:
            for answer in model.answers(source):
                yield json.dumps(model.line(answer))
