"""`kdc add`: new domains for a trained router."""

import logging
from typing import Annotated

import typer

from kdc.cli import models, reading, writing
from kdc.cli.quiet import start_training

log = logging.getLogger(__name__)


def add(
    model: models.Saved,
    data: Annotated[str, typer.Argument(help="A few labelled examples of each new domain.")],
    output: models.Output,
    columns: reading.Columns = None,
    encoding: reading.Encoding = None,
) -> None:
    """Add domains from a few examples each, without the old training data."""
    output = writing.model(output, data)  # It may be MODEL, which the new one takes the place of.
    rows = reading.utterances(data, columns, encoding, labelled=True)
    start_training()
    old = models.open_model(model, "add", "give the .keras file of a router")
    new = old.add(rows)
    new.save(output)
    log.info(f"Saved {output}, which knows {len(new.domains):,} domains, up from {len(old.domains):,}")
