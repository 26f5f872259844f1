"""An utterance a line, bare or with fastText's `__label__name` words.

A line with several labels gives a row for each. A blank line of plain text is an empty utterance, so that
`kdc route` answers every line.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

from kdc.readers.rows import Row, note

_PREFIX = "__label__"


def has_label(line: str) -> bool:
    return any(word.startswith(_PREFIX) for word in line.split())


def parse(line: str) -> tuple[str, list[str]]:
    """A line's text and its labels."""
    if _PREFIX not in line:
        return line.strip(), []
    words = line.split()
    labels = dict.fromkeys(word.removeprefix(_PREFIX) for word in words if word.startswith(_PREFIX))
    return " ".join(word for word in words if not word.startswith(_PREFIX)), list(labels)


def rows(path: Path, lines: Iterable[str], keep_blank: bool = False) -> Iterator[Row]:
    """A line with several labels gives a row for each."""
    blank = shared = 0
    for number, line in enumerate(lines, 1):
        text, labels = parse(line)
        shared += len(labels) > 1
        if labels:
            yield from ((number, {"text": text, "label": label}) for label in labels)
        elif text or keep_blank:
            yield number, {"text": text, "label": None}
        else:
            blank += 1
    note(path, blank, "blank lines, skipped")
    note(path, shared, "lines with several labels, read once for each")
