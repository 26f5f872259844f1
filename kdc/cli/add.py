"""`kdc add`: new domains for a trained router."""

import logging
from typing import Annotated

import typer

from kdc.cli import models, reading

log = logging.getLogger(__name__)


def add(
    model: models.Saved,
    data: Annotated[str, typer.Argument(help="A few labelled examples of each new domain.")],
    output: models.Output,
    columns: reading.Columns = None,
) -> None:
    """Add domains from a few examples each, without the old training data."""
    rows = reading.utterances(data, columns, labelled=True)
    old = models.open_model(model, "add", "give the .keras file of a router")
    new = old.add(rows)
    new.save(output)
    log.info(f"Saved {output}, which knows {len(new.domains):,} domains, up from {len(old.domains):,}")
