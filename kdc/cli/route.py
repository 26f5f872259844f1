"""`kdc route`: where requests go."""

import logging
from collections.abc import Iterable, Iterator
from itertools import chain, tee
from typing import Annotated, Any

import typer

import kdc
from kdc.cli import console, explanations, models, reading
from kdc.errors import KdcError
from kdc.records import Utterance

log = logging.getLogger(__name__)

COLUMNS = {
    "text": lambda record: record["text"],
    "domain": lambda record: record["domain"] or "(rejected)",
    "score": lambda record: f"{record['score']:.2f}",
    "then": lambda record: ", ".join(f"{other.domain} {other.score:.2f}" for other in record["ranked"][1:3]),
    "attention": lambda record: ", ".join(
        f"{name} {weight:.2f}" for name, weight in record["attention"].items()
    ),
}


def route(
    model: models.Answering,
    data: Annotated[str | None, typer.Argument(help="Utterances, or - for stdin.")] = None,
    text: Annotated[str | None, typer.Option(help="One request, in place of DATA.")] = None,
    enabled: Annotated[str, typer.Option(metavar="A,B", help="The domains that its user has enabled.")] = "",
    history: Annotated[
        list[str] | None, typer.Option(help="An earlier turn. Repeat it, oldest first.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, help="How many domains to rank.")] = 5,
    only_enabled: Annotated[
        bool, typer.Option("--only-enabled", help="Never name a domain that is not enabled.")
    ] = False,
    explain: Annotated[
        str | None,
        typer.Option(metavar="TRAINING_DATA", help="Say why, with the nearest examples of this data."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON at a terminal too.")] = False,
    columns: reading.Columns = None,
    train_columns: reading.TrainColumns = None,
    encoding: reading.Encoding = None,
) -> None:
    """Route requests, with a line of output for each."""
    if (data is None) == (text is None):
        raise KdcError("give either DATA (- for stdin) or --text")
    if data is not None and (enabled or history):
        raise KdcError("--enabled and --history go with --text; rows of DATA carry their own")
    if explain is None:
        answer_all = models.open_model(model, "route", "give one from `kdc train domains`").route_all
    elif explain == data == "-":
        raise KdcError("DATA and --explain cannot both be stdin; give the training data as a file")
    else:
        examples = reading.examples(explain, train_columns or (None if data else columns), encoding)
        router = models.open_model(model, "infer", "give the .keras file of a router")
        answer_all = kdc.Explainer(router, examples).explain_all
    if data is None:
        rows: Iterable[Utterance] = [
            Utterance(str(text), None, tuple(enabled.split(",")), tuple(history or ()))
        ]
    else:
        rows = reading.iter_utterances(data, columns, encoding)
    # Whoever writes to stdin may be waiting for the answer, so rows are routed as they arrive.
    batches = reading.as_they_arrive(rows) if data == "-" else [rows]
    options = {"top": top, "only_enabled": only_enabled}
    pairs = chain.from_iterable(
        zip(asked, answer_all(routed, **options), strict=True) for asked, routed in map(tee, batches)
    )
    if explain is not None and console.stdout.is_terminal and not as_json:
        for row, explanation in pairs:
            explanations.show(row, explanation)
    else:
        console.emit(records(pairs), None if as_json else COLUMNS, live=data == "-")


def records(pairs: Iterable[tuple[Utterance, Any]]) -> Iterator[dict[str, Any]]:
    """From each request and its route or explanation."""
    unknown: set[str] = set()
    for row, answer in pairs:
        fields = _fields(answer)
        if "route" in fields:
            fields = _fields(fields.pop("route")) | {"explanation": fields}
        unknown.update(fields["unknown_enabled"])
        yield {"text": row.text} | fields
    if unknown:
        log.warning(f"Ignored {len(unknown):,} enabled names that the model lacks, such as {min(unknown)!r}.")


def _fields(answer: Any) -> dict[str, Any]:
    return {name: getattr(answer, name) for name in answer.__slots__}
