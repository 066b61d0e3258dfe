"""The arguments of each command. A command returns its step unstarted, so recipes can use it too.

Steps are imported inside the commands, which keeps torch out of ``--help``.
"""

import typer

from pipelines.commands import (
    annotate,
    compare,
    export,
    inspection,
    mine,
    prepare,
    scoring,
    stanza,
    training,
    votes,
)
from pipelines.commands.argument_order import ReadsFiles

app = typer.Typer(
    help="Train models that compare two texts, from every vote and from discourse markers.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command(cls=ReadsFiles)(prepare.prepare)
app.command(cls=ReadsFiles)(annotate.annotate)
app.command(cls=ReadsFiles)(mine.mine)
app.command()(training.pretrain)
app.command()(training.train)
app.command()(training.ensemble)
app.command(cls=ReadsFiles)(scoring.evaluate)
app.command(cls=ReadsFiles)(scoring.predict)
app.command(cls=ReadsFiles)(scoring.explain)
app.command(cls=ReadsFiles)(votes.calibrate)
app.command()(votes.teach)
app.command(cls=ReadsFiles)(compare.compare)
app.command(cls=ReadsFiles)(export.export)
app.command()(inspection.inspect)
app.command()(inspection.models)
app.command("download-stanza")(stanza.download_stanza)
app.command("train-stanza", cls=ReadsFiles)(stanza.train_stanza)
