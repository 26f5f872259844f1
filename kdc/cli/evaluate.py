"""`kdc evaluate`: a model's figures on some data."""

import logging
from pathlib import Path
from typing import Annotated

import typer

import kdc
from kdc.cli import console, models, reading
from kdc.cli.quiet import start_tensorflow
from kdc.files import write_text

log = logging.getLogger(__name__)


def evaluate(
    model: models.Answering,
    data: Annotated[str, typer.Argument(help="Data of the kind that the model was trained on.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON at a terminal too.")] = False,
    html: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Also write a self-contained page.")
    ] = None,
    columns: reading.Columns = None,
) -> None:
    """Score a model."""
    start_tensorflow()
    from kdc.pipeline.scoring import kind_of, score
    from kdc.pipeline.train import read

    opened = kdc.load(model)
    scores = score(opened, read(kind_of(opened), data, reading.column_names(columns)))
    if unknown := scores.figures.get("unknown_labels"):
        log.warning(f"{unknown:,} rows have a label that the model lacks, and count as misses.")
    console.show_figures(scores.figures, as_json)
    if html:
        write_text(html, scores.page())
