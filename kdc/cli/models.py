"""How commands open and write MODEL."""

from pathlib import Path
from typing import Annotated, Any

import typer

import kdc
from kdc.cli.quiet import start_tensorflow
from kdc.errors import KdcError
from kdc.files import draft_folder

Answering = Annotated[Path, typer.Argument(metavar="MODEL", help="A .keras file, or an exported folder.")]
Saved = Annotated[Path, typer.Argument(metavar="MODEL", help="A .keras file.")]


def _writable(path: Path) -> Path:
    """Refuse now what could not be written after the work is done."""
    if path.suffix != ".keras" or path.is_dir():
        raise KdcError(f"{path}: a model is a file whose name ends in .keras")
    with draft_folder(path):
        return path


Output = Annotated[Path, typer.Option("--output", "-o", callback=_writable, help="The .keras file to write.")]


def open_model(path: Path, needs: str, remedy: str) -> Any:
    """Open a model that has the method which a command needs."""
    start_tensorflow()
    model = kdc.load(path)
    if not hasattr(model, needs):
        raise KdcError(f"{path} is the wrong kind of model for this command; {remedy}")
    return model
