"""Results go to stdout, as a table at a terminal and JSON Lines when piped. All else goes to stderr."""

import json
import logging
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import orjson
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from kdc.prompts.parts import as_text

_PAGE = 200  # Rows in a table.
_LONGEST = 200  # Characters of a text that is only quoted.
# Control characters, those that break or reverse a line, and the undecodable bytes of a file's name.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One line that sends no command to the terminal: an escape character is shown as `\\x1b`."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def shortened(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 1]}…"


class _Console(Console):
    """Every string that it prints, in a table too, is shown as text."""

    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str("\n".join(map(printable, text.split("\n"))), **options)


stdout = _Console(markup=False, emoji=False, highlight=False)
stderr = _Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        stderr.print(
            printable(record.getMessage()), style="yellow" if record.levelno > logging.INFO else None
        )


@contextmanager
def notes() -> Iterator[None]:
    """Show what the library logs."""
    log, handler = logging.getLogger("kdc"), _Notes()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    log.propagate = False
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.propagate = True


def emit(
    records: Iterable[Any], columns: Mapping[str, Callable[[Any], str]] | None, live: bool = False
) -> None:
    """Print results as JSON Lines, or at a terminal as a table of these columns, if there are any.

    With `live`, each is shown as soon as it is there.
    """
    if not (columns and stdout.is_terminal):
        for line in map(_terminal_json if stdout.is_terminal else json_line, records):
            sys.stdout.buffer.write(line)
            if live:
                sys.stdout.buffer.flush()
        return
    stream, first = iter(records), True
    while page := list(islice(stream, 1 if live else _PAGE)):
        table = Table(
            *(Column(name, overflow="fold") for name in columns), box=None, show_header=first or not live
        )
        for record in page:
            table.add_row(*(printable(cell(record)) for cell in columns.values()))
        stdout.print(table)
        first = False


def json_line(record: Any) -> bytes:
    return orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE)


def exact_json(record: Any) -> orjson.Fragment:
    """A record for `emit` that may hold integers of over 64 bits, which orjson refuses."""
    return orjson.Fragment(as_text(record))


def _terminal_json(record: Any) -> bytes:
    """The same value. JSON itself escapes only the control characters below the space."""
    line = _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", orjson.dumps(record).decode())
    return f"{line}\n".encode()


def show_path(path: Path) -> None:
    """A script gets the name's own bytes."""
    sys.stdout.buffer.write(os.fsencode(printable(str(path)) if stdout.is_terminal else path) + b"\n")


def show_metrics(metrics: dict[str, float], as_json: bool = False) -> None:
    if as_json or not stdout.is_terminal:
        print(json.dumps(metrics))
        return
    emit([metrics], {name: partial(_metric, name) for name in metrics})


def _metric(name: str, metrics: dict[str, float]) -> str:
    return f"{metrics[name]:,}" if isinstance(metrics[name], int) else f"{metrics[name]:.4g}"
