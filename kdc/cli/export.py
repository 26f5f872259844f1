"""`kdc export`: a SavedModel for TF Serving, or a LiteRT folder."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import kdc
from kdc.cli import console, models
from kdc.cli.quiet import shut_stderr
from kdc.serving.versions import check_directory, check_export


def export(
    model: models.Saved,
    directory: Annotated[
        Path, typer.Argument(metavar="DIR", help="The folder of versions, or LiteRT's own.")
    ],
    format: Annotated[
        Literal["savedmodel", "litert"],
        typer.Option(help="For TF Serving, or for Python without TensorFlow."),
    ] = "savedmodel",
) -> None:
    """Write the next version of a SavedModel, or a router's LiteRT folder, and print its path."""
    directory = check_export(directory, None) if format == "litert" else check_directory(directory)
    opened = models.open_model(model, "save", "give the .keras file, not its export")
    with shut_stderr():  # LiteRT's converter and interpreter write notes of their own.
        path = opened.export(directory, format) if format == "litert" else kdc.export(opened, directory)
    console.show_path(path)
