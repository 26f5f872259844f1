"""What the formats hand over, rows of named values, and how a fault in one is told."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kdc.errors import DataError, KdcError
from kdc.limits import TOO_DEEP
from kdc.prompts.parts import fields_of
from kdc.readers.columns import plain
from kdc.records import Conversation, Message

Place = int | str | None  # A line, or words such as "row 3" where a file has no lines to speak of.
Row = tuple[Place, Any]

_log = logging.getLogger(__name__)


class Cells(dict[Any, Any]):
    """A row of a CSV file or sheet, where a number may have been written as text."""


def is_whole(row: Any) -> bool:
    """Whether a row is a whole conversation."""
    if isinstance(row, list | tuple):
        return all(isinstance(item, Message) or fields_of(item) is not None for item in row)
    if isinstance(row, Mapping):  # A table's column `Messages` may hold texts, or their number.
        return "messages" in row or isinstance(row.get(key_of(row, "messages")), list) or has_input(row)
    return isinstance(row, Conversation)


def has_input(row: Mapping[Any, Any]) -> bool:
    """Whether a row is a request of the Responses API."""
    given = row.get("input")
    if isinstance(given, list):
        return bool(given) and is_whole(given)
    return isinstance(given, str) and type(row) is not Cells and ("model" in row or "tools" in row)


def key_of(row: Mapping[Any, Any], name: str) -> Any:
    """The row's own spelling of a key."""
    return name if name in row else next((key for key in row if plain(key) == name), name)


def numbered(items: Iterable[Any]) -> Iterator[Row]:
    return ((f"row {number}", item) for number, item in enumerate(items, 1))


def located(file: object, place: Place) -> str:
    """As in `train.csv, line 7`. Either may be None."""
    parts = file, f"line {place}" if isinstance(place, int) else place
    return ", ".join(str(part) for part in parts if part is not None)


def fault(path: Path, place: Place, problem: object) -> DataError:
    return DataError(located(path, place), str(problem))


@contextmanager
def reading(path: Path, place: Place, kind: str) -> Iterator[None]:
    """Around code that relies on a format's structure: name the place where the data departs from it."""
    try:
        yield
    except DataError:
        raise
    except KdcError as error:
        raise fault(path, place, error) from None
    except RecursionError:
        raise fault(path, place, TOO_DEEP) from None
    except KeyError as error:
        raise fault(path, place, f"lacks {error}, which {kind} has; add it or export again") from error
    except (TypeError, AttributeError, ValueError, OverflowError, SyntaxError) as error:
        raise fault(path, place, f"is not laid out as {kind} ({error}); mend it or export again") from error


def note(path: Path, count: int, what: str) -> None:
    """Tell the user of anything that was left out or changed."""
    if count:
        _log.warning("%s: %s: %s", path, what, f"{count:,}")
