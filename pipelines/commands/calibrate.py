"""``rlnli calibrate``."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from pipelines.flags.reading import ReadsLabels
from pipelines.flags.shared import AsCheck, DevSplit, Model, MovedStanza
from rlnli.errors import InputError


@dataclass(kw_only=True)
class Calibrate(ReadsLabels):
    """Fit a temperature, and thresholds to decide or abstain by, and save them with the model."""

    model: Model
    data: Annotated[
        Path, Argument(metavar="FILE_OR_CORPUS", help="Labelled pairs that it was not trained on.")
    ]
    out: Annotated[
        Path | None, Option(metavar="RUN", help="Write a copy here.  [default: in place]")
    ] = None
    split: DevSplit = None
    keep_temperature: Annotated[
        bool, Option("--keep-temperature", help="Fit thresholds alone.")
    ] = False
    threshold: Annotated[
        Literal["f1", "accuracy"] | None,
        Option(help="With two labels: decide at the probability that gives the best score."),
    ] = None
    accuracy: Annotated[
        float | None, Option(metavar="SHARE", help="Abstain until the rest is this accurate.")
    ] = None
    coverage: Annotated[
        float | None, Option(metavar="SHARE", help="Answer this share, and abstain on the rest.")
    ] = None
    as_check: AsCheck = False
    stanza: MovedStanza = None
    prior: Annotated[
        float | None,
        Option(
            metavar="VOTES",
            help="Added to each row with several votes.  [default: 0.35 in inference, else less]",
        ),
    ] = None

    def check(self) -> None:
        from rlnli.loading import named_model
        from rlnli.metrics.calibrating import Goals
        from rlnli.saved.model_folder import is_hub_classifier
        from rlnli.support.outputs import require_vacant

        self._goals = Goals(None, self.prior, self.threshold, self.accuracy, self.coverage)
        if self.out:
            require_vacant(self.out)
        elif is_hub_classifier(named_model(self.model)):
            raise InputError(f"{self.model} cannot be changed in place. Pass --out.")

    def run(self) -> Iterator[str]:
        from pipelines.readers.scored import source_at
        from pipelines.reports.scores import side_by_side
        from rlnli.api.calibrating import calibrated
        from rlnli.loading import open_model
        from rlnli.metrics.accuracy_bound import RISK
        from rlnli.saved.model_folder import find_model
        from rlnli.tasks.pairs.predictor import require_labels

        _, before, after = calibrated(
            require_labels(open_model(self.model, stanza=self.stanza), "calibrate"),
            source_at(self.data, self.options, self.split, "dev"),
            self._goals,
            keep_temperature=self.keep_temperature,
            check=self.as_check,
            out=self.out,
            in_place=not self.out,
        )
        yield f"Fitted on {len(after.gold):,} rows, which these scores therefore flatter."
        yield from side_by_side(before=before, after=after)
        if self.accuracy is not None:
            yield (
                f"With {1 - RISK:.0%} confidence, its answers to new rows like these are at least "
                f"{self.accuracy:g} accurate."
            )
        yield f"Saved {find_model(self.out or Path(self.model).expanduser())}."
