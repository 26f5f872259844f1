"""`kdc select`: the earlier messages that the last one needs."""

from collections.abc import Iterator
from typing import Annotated, Any

import typer

from kdc.cli import console, models, reading

COLUMNS = {"id": lambda record: record["id"] or "", "keep": lambda record: " ".join(map(str, record["keep"]))}


def select(
    model: models.Answering,
    data: Annotated[str, typer.Argument(help="Conversations, or - for stdin.")],
    keep: Annotated[int, typer.Option(min=0, metavar="K", help="How many earlier messages to keep.")],
    trim: Annotated[
        bool,
        typer.Option(
            "--trim",
            help="Write requests or lists of messages back with only those, the system messages, the current "
            "task, and what the API needs beside them.",
        ),
    ] = False,
    columns: reading.Columns = None,
    encoding: reading.Encoding = None,
) -> None:
    """Choose the earlier messages that the last one of each conversation needs."""
    from kdc.trimming import with_only  # SciPy is slow to import.

    linker = models.open_model(model, "select", "give one from `kdc train links`")

    def records() -> Iterator[Any]:
        for conversation in reading.iter_conversations(data, columns, encoding):
            kept = linker.select(conversation, keep)
            yield (
                console.exact_json(with_only(conversation, kept))
                if trim
                else {"id": conversation.id, "keep": kept}
            )

    console.emit(records(), None if trim else COLUMNS, live=data == "-")
