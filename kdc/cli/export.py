"""`kdc export`: a SavedModel for TF Serving."""

from pathlib import Path
from typing import Annotated

import typer

import kdc
from kdc.cli import models


def export(
    model: models.Saved,
    directory: Annotated[
        Path, typer.Argument(metavar="DIR", file_okay=False, help="The folder of versions.")
    ],
) -> None:
    """Write the next version of a SavedModel, and print its path."""
    opened = models.open_model(model, "save", "give the .keras file, not its export")
    print(kdc.export(opened, directory))
