"""The command line: a file a command. Each imports TensorFlow only once it needs it."""

import sys

import typer

from kdc.cli import console
from kdc.errors import KdcError

app = typer.Typer(
    help="Route requests among skills, and find the earlier messages that one depends on.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def main() -> None:
    """Run a command. A user's mistake is a line on stderr and exit status 1."""
    try:
        with console.notes():
            app()
    except (KdcError, OSError) as error:
        console.stderr.print(f"error: {error}", style="red")
        sys.exit(1)
