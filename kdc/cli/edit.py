"""`kdc add`, `kdc remove` and `kdc rename`: changing a router's domains without training it again."""

import logging
from pathlib import Path
from typing import Annotated, Any

import typer

from kdc.cli import models, reading, writing
from kdc.cli.quiet import start_training

log = logging.getLogger(__name__)


def add(
    model: models.Saved,
    data: Annotated[str, typer.Argument(help="Tools, or a few labelled examples of new or old domains.")],
    output: models.Output,
    columns: reading.Columns = None,
    encoding: reading.Encoding = None,
) -> None:
    """Add tools or examples to a router, without the old training data."""
    output = writing.model(output, data)  # It may be MODEL, which the new one takes the place of.
    tools, holds_rows = reading.tools_in(data, columns, encoding)
    rows = reading.utterances(data, columns, encoding, labelled=True) if holds_rows else []
    start_training()
    old = _open(model)
    _save(old, old.add(rows, tools=tools), output)


def remove(
    model: models.Saved,
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help="Domains, or servers of tools.")],
    output: models.Output,
) -> None:
    """Remove domains from a router."""
    output = writing.model(output)
    old = _open(model)
    _save(old, old.remove(names), output)


def rename(
    model: models.Saved,
    old_name: Annotated[str, typer.Argument(metavar="OLD", help="A domain.")],
    new_name: Annotated[
        str, typer.Argument(metavar="NEW", help="Its new name, or a domain to merge it into.")
    ],
    output: models.Output,
) -> None:
    """Rename a router's domain, or merge it into another."""
    output = writing.model(output)
    old = _open(model)
    _save(old, old.rename(old_name, new_name), output)


def _open(model: Path) -> Any:
    return models.open_model(model, "add", "give the .keras file of a router")


def _save(old: Any, new: Any, output: Path) -> None:
    new.save(output)
    log.info(f"Saved {output}, which knows {len(new.domains):,} domains and knew {len(old.domains):,}")
