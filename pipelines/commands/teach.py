"""``rlnli teach``: a model's probabilities for the training rows of a corpus."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from pipelines.flags.base import SharesWork, resumable
from pipelines.flags.shared import Corpus, MovedStanza, Template, ZeroShot, categories_of
from rlnli.errors import InputError
from rlnli.support.launcher import Crew


@dataclass(kw_only=True)
class Teach(SharesWork):
    """Add a model's probabilities to the training rows, for a smaller model to learn from."""

    corpus: Corpus
    teacher: Annotated[
        str, Option(metavar="RUN_OR_NAME", help="A run, or a Hugging Face classifier.")
    ]
    out: Annotated[
        Path | None, Option(metavar="CORPUS", help="Write a copy here.  [default: in place]")
    ] = None
    temperature: Annotated[
        float | None, Option(help="Above 1 softens its probabilities.  [default: its own]")
    ] = None
    label_map: Annotated[
        Sequence[str],
        Option(metavar="OLD=NEW", help="Rename a label of the teacher's. May be repeated."),
    ] = ()
    zero_shot: ZeroShot = None
    template: Template = None
    stanza: MovedStanza = None
    precision: Annotated[
        Literal["auto", "fp32", "bf16"], Option(help="The teacher's arithmetic, as in training.")
    ] = "auto"

    def check_inputs(self) -> None:
        from rlnli.data.rows.labels import LabelRules
        from rlnli.support.outputs import require_vacant
        from rlnli.tasks.pairs.zero_shot import check_request

        if self.temperature is not None and not 0 < self.temperature < float("inf"):
            raise InputError("--temperature must be above 0.")
        self._categories = categories_of(self.zero_shot)
        check_request(self._categories, self.template)
        self._rules = LabelRules(self.label_map)
        if self.out and self.out.resolve() != self.corpus.resolve():
            require_vacant(self.out)

    def lead(self, crew: Crew | None) -> Iterator[str]:
        from annotators.teacher import Teacher
        from pipelines.annotating.teaching import teach_corpus

        out = self.out or self.corpus
        teacher = Teacher(
            self.teacher,
            self.temperature,
            self.stanza,
            self.precision,
            self._categories,
            self.template,
        )
        with resumable():
            rows, new = teach_corpus(self.corpus, out, teacher, self._rules, crew)
        yield f"{rows:,} rows of train are model-labelled by {teacher.name}."
        unit = "texts" if self._categories else "pairs"
        yield f"It read {new:,} distinct {unit}; the rest were in the cache."
        yield f"Wrote {out}. Its card is {out / 'README.md'}"
