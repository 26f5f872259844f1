"""The command line: a file a command. Each imports TensorFlow only once it needs it.

Results go to stdout, as a table at a terminal and as JSON Lines when piped. Progress, notes and errors go to
stderr, and TensorFlow's own log is hidden. Outputs are always UTF-8. At a terminal, control characters in
texts and file names are shown as escapes, so data cannot send it commands.

The exit status is 0 for success, 1 for bad data, a bad model or a refused output, 2 for a wrong command line,
3 if the pipeline refused the model, and 130 after an interruption.
"""

import sys

import typer

from kdc.cli import (
    calibrate,
    check,
    console,
    demo,
    edit,
    evaluate,
    export,
    link,
    pipeline,
    prepare,
    reply,
    review,
    route,
    select,
    train,
    trim,
)
from kdc.errors import KdcError

app = typer.Typer(
    help="Route requests among skills, and find the earlier messages that one depends on.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    demo.demo,
    check.check,
    evaluate.evaluate,
    route.route,
    review.review,
    edit.add,
    edit.remove,
    edit.rename,
    calibrate.calibrate,
    reply.reply,
    link.link,
    select.select,
    trim.trim,
    export.export,
    pipeline.pipeline,
):
    app.command()(command)
app.add_typer(train.app, name="train")
app.add_typer(prepare.app, name="prepare")


def main() -> None:
    """Run a command. A user's mistake is a line on stderr and exit status 1."""
    try:
        with console.notes():
            app()
    except (KdcError, OSError) as error:
        console.stderr.print(console.printable(f"error: {error}"), style="red")
        sys.exit(1)
