"""How commands open and write MODEL."""

from pathlib import Path
from typing import Annotated, Any

import typer

import kdc
from kdc.cli.quiet import shut_stderr, start_tensorflow
from kdc.errors import KdcError
from kdc.loading import is_litert

Answering = Annotated[Path, typer.Argument(metavar="MODEL", help="A .keras file, or an exported folder.")]
Saved = Annotated[Path, typer.Argument(metavar="MODEL", help="A .keras file.")]
Output = Annotated[Path, typer.Option("--output", "-o", help="The .keras file to write.")]


def load(path: Path) -> Any:
    if is_litert(path):
        with shut_stderr():
            return kdc.load(path)
    start_tensorflow()
    return kdc.load(path)


def open_model(path: Path, needs: str, remedy: str) -> Any:
    """Open a model that has the method which a command needs."""
    model = load(path)
    if not hasattr(model, needs):
        raise KdcError(f"{path} is the wrong kind of model for this command; {remedy}")
    return model
