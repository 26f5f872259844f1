"""Results go to stdout, as a table at a terminal and JSON Lines when piped. All else goes to stderr."""

import json
import logging
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any

import orjson
from rich.console import Console
from rich.table import Table
from rich.text import Text

_PAGE = 200  # Rows in a table.

# Users' text is never read as markup.
stdout = Console(markup=False, emoji=False, highlight=False)
stderr = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        stderr.print(
            _printable(record.getMessage()), style="yellow" if record.levelno > logging.INFO else None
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
        for record in records:
            sys.stdout.buffer.write(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))
            if live:
                sys.stdout.buffer.flush()
        return
    stream, first = iter(records), True
    while page := list(islice(stream, 1 if live else _PAGE)):
        table = Table(*columns, box=None, show_header=first or not live)
        for record in page:
            table.add_row(*(Text(_printable(cell(record))) for cell in columns.values()))
        stdout.print(table)
        first = False


def _printable(text: str) -> str:
    """Users' text must not send commands to the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "\ufffd", text)


def show_figures(figures: dict[str, float], as_json: bool = False) -> None:
    if as_json or not stdout.is_terminal:
        print(json.dumps(figures))
        return
    emit([figures], {name: partial(_figure, name) for name in figures})


def _figure(name: str, figures: dict[str, float]) -> str:
    return f"{figures[name]:,}" if isinstance(figures[name], int) else f"{figures[name]:.4g}"
