"""`kdc link`: what each message replies to."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import tee
from pathlib import Path
from typing import Annotated, Any

import typer

from kdc.answers import Link
from kdc.cli import console, models, reading, writing
from kdc.files import write_text
from kdc.records import Conversation, Message

COLUMNS = {
    "index": lambda record: str(record["index"]),
    "parent": lambda record: "new" if record["parent"] == record["index"] else str(record["parent"]),
    "thread": lambda record: str(record["thread"]),
    "score": lambda record: f"{record['score']:.2f}",
    "speaker": lambda record: record["speaker"] or "",
    "text": lambda record: record["text"],
}


def link(
    model: models.Answering,
    data: Annotated[str, typer.Argument(help="Conversations or a log, or - for stdin.")] = "-",
    html: Annotated[
        Path | None, typer.Option(help="Also draw the threads, in a self-contained .html file.")
    ] = None,
    columns: reading.Columns = None,
    encoding: reading.Encoding = None,
) -> None:
    """Find each message's parent and thread, from the messages before it alone."""
    html = html and writing.page(html, model, data)
    linker = models.open_model(model, "link", "give one from `kdc train links`")
    drawn: list[tuple[Conversation, Sequence[Link]]] = []

    def linked(messages: Iterable[Message]) -> Iterator[tuple[Message, Link]]:
        # Whoever writes to stdin may be waiting for the answer, so messages are linked as they arrive.
        arriving = data == "-" and not isinstance(messages, Sequence)
        follower = linker.follow()
        for shown, given in map(tee, reading.as_they_arrive(messages) if arriving else [messages]):
            yield from zip(shown, follower.extend(given), strict=True)

    def records() -> Iterator[dict[str, Any]]:
        for name, messages in reading.iter_chats(data, columns, encoding):
            pairs = []
            for message, found in linked(messages):
                answer = {key: getattr(found, key) for key in Link.__slots__}
                yield {"conversation": name, **answer, "speaker": message.speaker, "text": message.text}
                if html:
                    pairs.append((message, found))
            if pairs:
                said, links = zip(*pairs, strict=True)
                drawn.append((Conversation(said, name), links))

    console.emit(records(), COLUMNS, live=data == "-")
    if html:
        from kdc.reports.links import links_page

        write_text(html, links_page([chat for chat, _ in drawn], [links for _, links in drawn]))
