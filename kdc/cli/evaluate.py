"""`kdc evaluate`: a model's figures on some data."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from kdc.cli import console, models, reading
from kdc.files import write_text
from kdc.records import Conversation
from kdc.spool import Spool

log = logging.getLogger(__name__)

Report = tuple[dict[str, float], Callable[[], str]]  # The figures, and what draws their page.


def evaluate(
    model: models.Saved,
    data: Annotated[str, typer.Argument(help="Data of the kind that the model was trained on.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON at a terminal too.")] = False,
    html: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Also write a self-contained page.")
    ] = None,
    columns: reading.Columns = None,
) -> None:
    """Score a model."""
    opened = models.open_model(model, "evaluate", "give the .keras file, not its export")
    report = _routing if hasattr(opened, "route") else _dialogue
    figures, page = report(opened, data, columns)
    console.show_figures(figures, as_json)
    if html:
        write_text(html, page())


def _routing(model: Any, data: str, columns: reading.Columns) -> Report:
    from kdc.evaluation.routing import routing_figures
    from kdc.reports.routing import routing_page

    rows = reading.utterances(data, columns, labelled=True)
    outcomes = rows, list(model.route_all(rows)), model.evidence(rows).rank
    figures = routing_figures(*outcomes)
    if figures["unknown_labels"]:
        log.warning(
            f"{figures['unknown_labels']:,} rows have a label that the model lacks, and count as misses."
        )
    return figures, lambda: routing_page(*outcomes, model.threshold)


def _dialogue(model: Any, data: str, columns: reading.Columns) -> Report:
    from kdc.reports.dialogue import MAX_CONVERSATIONS, MAX_TURNS, dialogue_page

    conversations = Spool(reading.iter_conversations(data, columns))
    figures = model.evaluate(model.dataset(conversations), return_dict=True, verbose=0)
    del figures["loss"]

    def page() -> str:
        shown: Sequence[Conversation] = conversations if hasattr(model.graph, "attention") else []
        return dialogue_page(
            shown, [model.attention(each.messages[:MAX_TURNS]) for each in shown[:MAX_CONVERSATIONS]], figures
        )

    return figures, page
