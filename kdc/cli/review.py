"""`kdc review`: what a router's traffic and training data show."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import kdc
from kdc.cli import console, models, reading, writing
from kdc.errors import KdcError
from kdc.files import write_text
from kdc.readers.rows import located

if TYPE_CHECKING:
    from kdc.inspection.traffic import Review

_SHOWN = 15  # Of each list, at a terminal.
_GROUPS = {
    "size": lambda group: f"{group.size:,}",
    "nearest": lambda group: group.nearest,
    "typical": lambda group: " | ".join(map(console.shortened, group.typical[:3])),
}
_REQUESTS = {
    "text": lambda request: console.shortened(request.text),
    "count": lambda request: f"{request.count:,}",
    "in_scope": lambda request: f"{request.in_scope:.2f}{' (rejected)' * request.rejected}",
    "ranked": lambda request: ", ".join(f"{each.domain} {each.score:.2f}" for each in request.ranked[:2]),
}
_SUSPECTS = {
    "text": lambda row: console.shortened(row.text),
    "label": lambda row: row.label,
    "more like": lambda row: row.suggested,
    "where": lambda row: located(row.file, row.place),
}
_OVERLAPS = {
    "intent": lambda pair: pair.intents[0],
    "overlaps with": lambda pair: pair.intents[1],
    "similarity": lambda pair: f"{pair.similarity:.2f}",
}


def review(
    model: models.Saved,
    traffic: Annotated[str, typer.Argument(help="Requests, which need no labels, or - for stdin.")],
    train: Annotated[
        str | None,
        typer.Option(metavar="TRAINING_DATA", help="Also find wrong labels and overlapping intents in this."),
    ] = None,
    html: Annotated[
        Path | None, typer.Option(help="Also write a page for labelling the requests, to an .html file.")
    ] = None,
    to_label: Annotated[int, typer.Option(min=0, help="How many requests to propose for labelling.")] = 100,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON at a terminal too.")] = False,
    columns: reading.Columns = None,
    train_columns: reading.TrainColumns = None,
    encoding: reading.Encoding = None,
) -> None:
    """Find the intents that a router lacks, and the requests that are most worth labelling."""
    if traffic == train == "-":
        raise KdcError("TRAFFIC and --train cannot both be stdin; give one of them as a file")
    html = html and writing.page(html, model, traffic, train)
    examples = None if train is None else reading.examples(train, train_columns, encoding)
    rows = reading.iter_utterances(traffic, columns, encoding)
    router = models.open_model(model, "infer", "give the .keras file of a router")
    found = kdc.review(router, rows, examples, to_label=to_label)
    if html:
        from kdc.reports.review import review_page

        write_text(html, review_page(found, router.domains))
    if as_json or not console.stdout.is_terminal:
        console.emit([found], None)
    else:
        _show(found)


def _show(found: "Review") -> None:
    console.show_metrics({name: getattr(found, name) for name in ("requests", "rejected", "doubtful")})
    _list("Candidate intents", found.groups, _GROUPS)
    _list("Requests most worth labelling", found.to_label, _REQUESTS)
    if found.suspects is not None:
        _list("Training rows that may be mislabelled", found.suspects, _SUSPECTS)
        _list("Intents that overlap", found.overlaps, _OVERLAPS)


def _list(title: str, items: Any, columns: dict[str, Any]) -> None:
    more = f", of which the first {_SHOWN} follow; --json and --html give more" * (len(items) > _SHOWN)
    console.stdout.print(f"\n{title}: {len(items):,}{more}", style="bold")
    console.emit(items[:_SHOWN], columns)
