"""`kdc evaluate`: a model's metrics on some data."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from kdc.cli import console, models, reading, writing
from kdc.cli.quiet import start_if_needed
from kdc.files import write_text
from kdc.kinds import kind_of

log = logging.getLogger(__name__)


def evaluate(
    model: models.Answering,
    data: Annotated[str, typer.Argument(help="Data of the kind that the model was trained on.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON at a terminal too.")] = False,
    html: Annotated[
        Path | None, typer.Option(help="Also write a self-contained page, to an .html file.")
    ] = None,
    columns: reading.Columns = None,
    encoding: reading.Encoding = None,
) -> None:
    """Score a model."""
    html = html and writing.page(html, model, data)
    opened = models.load(model)
    start_if_needed(data)
    from kdc.workflows.evaluate import score
    from kdc.workflows.train import read

    scores = score(opened, read(kind_of(opened), data, reading.column_names(columns), encoding=encoding))
    if unknown := scores.metrics.get("unknown_labels"):
        log.warning(f"{unknown:,} rows have a label that the model lacks, and count as misses.")
    console.show_metrics(scores.metrics, as_json)
    if html:
        write_text(html, scores.page())
