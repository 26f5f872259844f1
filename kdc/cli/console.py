"""Results go to stdout, as a table at a terminal and JSON Lines when piped. All else goes to stderr."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console

# Users' text is never read as markup.
stdout = Console(markup=False, emoji=False, highlight=False)
stderr = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        stderr.print(record.getMessage(), style="yellow" if record.levelno > logging.INFO else None)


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
