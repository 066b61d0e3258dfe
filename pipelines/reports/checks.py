"""One checked claim, for a person to read."""

from collections.abc import Iterator

from pipelines.reports.layout import shown
from rlnli.tasks.claims.checker import Check, CheckedSentence


def _verdict(sentence: CheckedSentence, threshold: float) -> str:
    if sentence.support >= threshold:
        return "supported"
    return "contradicted" if (sentence.contradiction or 0) > 0.5 else "unsupported"


def check_lines(check: Check, threshold: float) -> Iterator[str]:
    if check.label is None:
        yield f"No answer: {check.reason}."
        return
    remarks = {"abstains": check.abstain, "truncated": check.truncated}
    figures = [f"support {check.support:.2f}", *(name for name, holds in remarks.items() if holds)]
    yield f"The claim is {check.label} ({', '.join(figures)})."
    for sentence in check.sentences:
        yield ""
        yield f"{_verdict(sentence, threshold):<12} {sentence.support:.2f}  {shown(sentence.text)}"
        for one in sentence.evidence:
            passage = "" if one.passage is None else f"passage {one.passage}, "
            yield f"{'':19}> {shown(one.text)} [{passage}{one.start}:{one.end}]"
        if sentence.missing:
            yield f"{'':19}Not in the document: {shown(', '.join(sentence.missing))}"
