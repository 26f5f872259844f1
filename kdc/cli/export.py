"""`kdc export`: a SavedModel for TF Serving."""

from pathlib import Path
from typing import Annotated

import typer

import kdc
from kdc.cli import console, models
from kdc.serving.versions import check_directory


def export(
    model: models.Saved,
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of versions.")],
) -> None:
    """Write the next version of a SavedModel, and print its path."""
    directory = check_directory(directory)
    opened = models.open_model(model, "save", "give the .keras file, not its export")
    console.show_path(kdc.export(opened, directory))
