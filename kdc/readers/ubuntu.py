"""The Ubuntu Dialogue Corpus (Lowe et al. 2015): its TSV dialogues, and the CSV files made from them.

A TSV file is a conversation, and so is a CSV row, where `__eou__` ends a message and `__eot__` changes the
speaker. A reply with the label 0 is left out.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from kdc.errors import DataError
from kdc.readers import delimited
from kdc.readers.columns import Columns
from kdc.readers.rows import Row, note, reading
from kdc.readers.times import moment
from kdc.records import Conversation, Message

# Time, sender, recipient, text.
_LINE = re.compile(r"(\d{4}-\d\d-\d\d[T ][\d:.+Z-]+)\t([^\t]*)\t[^\t]*\t(.*)")
_COLUMNS = {"text": ("context",), "reply": ("utterance", "ground truth utterance"), "label": ()}


def is_dialogue(line: str) -> bool:
    return bool(_LINE.fullmatch(line))


def is_ranking(head: list[str]) -> bool:
    return any("__eou__" in line for line in head) and delimited.has_header(head, Columns(_COLUMNS))


def dialogue_rows(path: Path, lines: Iterable[str]) -> Iterator[Row]:
    """A file is a dialogue. Its cells are never quoted."""
    messages = []
    for number, line in enumerate(lines, 1):
        if cells := _LINE.fullmatch(line):
            with reading(path, number, "an Ubuntu dialogue"):
                messages.append(Message(cells[3], cells[2], moment(cells[1])))
        elif line.strip():
            raise DataError(path, "needs a time, a sender, a recipient and a text, between tabs", number)
    yield None, Conversation(tuple(messages), f"{path.parent.name}/{path.stem}".lstrip("/"))


def ranking_rows(path: Path, lines: Iterable[str]) -> Iterator[Row]:
    """A row is a dialogue. `__eou__` ends a message, and after `__eot__` the other party speaks."""
    columns, false, other = Columns(_COLUMNS), 0, 0
    for place, row in delimited.rows(path, lines, columns):
        with reading(path, place, "an Ubuntu ranking file"):
            context, reply, label = columns.values(row)
            if not reply and "__eou__" not in context:
                other += 1
                continue
            turns = [turn for turn in context.split("__eot__") if turn.strip()]
            if float(label or 1) == 0:
                false += 1
            elif reply:
                turns.append(reply)
            said = [(words, "ab"[i % 2]) for i, turn in enumerate(turns) for words in turn.split("__eou__")]
            messages = tuple(Message(words, speaker) for words, speaker in said if words.strip())
        yield place, Conversation(messages)
    note(path, other, "rows with no dialogue, skipped")
    note(path, false, "replies with label 0, which come from other dialogues, left out")
