"""What the exports of bot platforms share: intents, each with its examples.

The label is the intent's name. An intent without examples is skipped, with a note. Entities, responses and
dialogue flows are not read.
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from kdc.readers.rows import Row, note

# Where an intent is in its file, in words; its label; its examples.
Intent = tuple[str, str, Sequence[str]]


def rows(path: Path, intents: Iterable[Intent]) -> Iterator[Row]:
    empty = []
    for place, label, examples in intents:
        if not examples and label != "oos":
            empty.append(label)
        for number, example in enumerate(examples, 1):
            yield f"{place}, example {number}", {"text": example, "label": label}
    note_empty(path, empty)


def note_empty(path: Path, labels: Sequence[str]) -> None:
    if labels:
        note(path, len(labels), f"intents without examples, such as {labels[0][:40]!r}, skipped")
