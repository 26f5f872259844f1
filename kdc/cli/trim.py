"""`kdc trim`: requests cut down to a number of tokens."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from kdc.cli import console, models, reading
from kdc.errors import DataError, KdcError
from kdc.hub import ENGLISH


def trim(
    data: Annotated[str, typer.Argument(help="Requests or lists of messages, or - for stdin.")],
    max_tokens: Annotated[
        int,
        typer.Option(min=1, metavar="N", help="The most that each may take, by an estimate that errs high."),
    ],
    recent: Annotated[
        int, typer.Option(min=0, metavar="N", help="How many exchanges before the current one must stay.")
    ] = 0,
    pin: Annotated[
        list[int] | None, typer.Option(metavar="INDEX", help="A message that must stay, from 0. Repeatable.")
    ] = None,
    cut_results: Annotated[
        bool,
        typer.Option(
            "--cut-results", help="Cut the middle out of tool results that must stay and do not fit."
        ),
    ] = False,
    step: Annotated[
        int,
        typer.Option(
            min=0, metavar="N", help="Choose anew only every N tokens, for the prompt cache's sake."
        ),
    ] = 0,
    linker: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="A reply linker, whose links count too.")
    ] = None,
    pretrained: Annotated[
        str, typer.Option(metavar="NAME", help="The encoder whose word vectors find synonyms, or none.")
    ] = ENGLISH,
    download: Annotated[
        bool, typer.Option("--download", help="First fetch the word vectors, unless they are cached.")
    ] = False,
    encoding: reading.Encoding = None,
) -> None:
    """Write each request back with the messages that fit and matter most."""
    from kdc import trimming  # SciPy is slow to import.

    encoder = None if pretrained.lower() == "none" else pretrained
    if download and encoder:
        trimming.download(encoder)
    model = linker and models.open_model(linker, "link", "give one from `kdc train links`")

    def requests() -> Iterator[Any]:
        for number, conversation in enumerate(reading.iter_conversations(data, None, encoding), 1):
            try:
                yield trimming.trim(
                    conversation,
                    max_tokens,
                    recent=recent,
                    pin=pin or (),
                    cut_results=cut_results,
                    step=step,
                    linker=model,
                    pretrained=encoder,
                )
            except KdcError as error:
                raise DataError(f"{data}, conversation {number}", str(error)) from None

    console.emit(map(console.exact_json, requests()), None, live=data == "-")
