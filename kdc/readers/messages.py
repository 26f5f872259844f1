"""Rows as messages, and a table with a message a row as conversations.

Beside the fields of a `Message`, a table may have these columns:

- `conversation` names the row's conversation. Without it, all rows are one.
- `reply_to` has the `id` of the message that the row answers.
- `speaker_id` tells apart speakers who share a name.
- `date` is the day of a `time` that has none, or the whole time. Left blank, it is the day of the row above.

Messages keep the order of their rows, except that a conversation listed newest first is turned round. A
spreadsheet's `Total` row is skipped. A conversation that has replies is refused if two different messages
have the same id. Spreadsheets and data frames round long ids to the like of `1.21235E+18`, which is refused
wherever the id is needed, so import such columns as text.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import tee
from pathlib import Path
from typing import Any, NamedTuple

from kdc.errors import KdcError
from kdc.readers import openai
from kdc.readers.cells import items, scalar
from kdc.readers.columns import Columns, option
from kdc.readers.rows import Cells, Row, fault, note, reading
from kdc.readers.speakers import Speakers
from kdc.readers.times import NO_DAY, Calendar
from kdc.records import Conversation, Message, one_line

_ROUNDED = re.compile(r"\d(?:[.,]\d+)?[Ee]\+\d\d")
_SHORT_EXPONENT = re.compile(r"\d(?:\.\d+)?[Ee]\+0[0-5]")  # Spreadsheets keep six digits.
_KEEP_DIGITS = "export it again, and import the ids into any spreadsheet or data frame as text"
_TOTAL = re.compile(r"\s*(?:grand |sub-?)?totals?:?[\s\d.,]*", re.IGNORECASE)


class Post(NamedTuple):
    """A message as an export has it, where a reply names its parent by an id."""

    message: Message
    id: Any = None
    reply_to: Any = None
    conversation: str | None = None
    speaker_id: Any = None


def post(row: Any, columns: Columns, calendar: Calendar) -> Post:
    if isinstance(row, Message):
        return Post(row)
    if isinstance(row, str):
        return Post(Message(row))
    if openai.is_bare_message(row) and not columns.chosen:
        return Post(openai.message(row))
    text, speaker, time, day, role, thread, parents, chat, key, reply_to, speaker_id = columns.values(row)
    words, indices = scalar(text), items(parents, ",;| \n")
    if isinstance(indices, list):
        indices = [int(key) if key.isdecimal() else key for key in filter(None, map(_id, indices))]
    for field, value in (("speaker", speaker), ("thread", thread), ("conversation", chat)):
        if value:
            _check_digits(field, value)
    if isinstance(row, Cells) and isinstance(time, int | float) and 36526 <= time < 60000:
        time = str(time)  # More likely a sheet's count of days than seconds, so it is refused as in a CSV.
    time = None if time is None and day is None else calendar.read(time, day)
    message = Message(
        "" if words is None else words, scalar(speaker), time, indices, scalar(thread), scalar(role)
    )
    return Post(message, _id(key), _id(reply_to), _id(chat), _id(speaker_id))


def time_cells(rows: Iterable[Any], columns: Columns) -> Iterator[str]:
    """The dates and times that are written as text."""
    for row in rows:
        if isinstance(row, Mapping) and "text" in columns.fields_in(row):
            _, _, time, day, *_ = columns.values(row)
            yield from (cell for cell in [day or time] if isinstance(cell, str))


def _id(value: Any) -> str | None:
    """Data frames write 7 as 7.0 in a column that has gaps. MongoDB writes {"$oid": "7"}."""
    if value is None or (type(value) is str and value.isalnum() and value.isascii()):  # As most are.
        return value
    if isinstance(value, list | dict):
        inside = value if isinstance(value, list) else value.values()
        if any(isinstance(item, list | dict) for item in inside):
            raise KdcError("an id must be text or a number, and this one has nested lists or objects")
    elif isinstance(value, float) and abs(value) > 2**53:  # Its last digits are gone.
        return f"{value:.16e}"
    key = scalar(value)
    key = "" if key is None else one_line(str(key))
    if _SHORT_EXPONENT.fullmatch(key) or (key.isdecimal() and not key.isascii()):
        key = str(float(key)) if "+" in key else unicodedata.normalize("NFKC", key)
    return key.removesuffix(".0") or None


def _check_digits(field: str, value: Any) -> None:
    may_be = "+" in value if isinstance(value, str) else isinstance(value, float)
    if may_be and _ROUNDED.fullmatch(key := _id(value) or ""):
        raise KdcError(f"the {field} {key} is a long id that was rounded; {_KEEP_DIGITS}")


def posts(path: Path, rows: Iterable[Row], columns: Columns, live: bool = True) -> Iterator[Post]:
    """A message a row. Speakers in a form or column that is not known must not be lost in silence."""
    rows, count, totals, spoken = tee(rows, 1)[0], 0, 0, False
    calendar = Calendar(lambda: () if live else time_cells((row for _, row in tee(rows)[1]), columns))
    for place, row in rows:
        with reading(path, place, "a message"):
            if _is_total(row, columns):
                totals += 1
                continue
            found = post(row, columns, calendar)
        count += 1
        spoken = spoken or bool(found.message.speaker or found.message.role)
        yield found
    note(path, totals, "rows of totals, skipped")
    remedy = f"write lines as `[10:00] <nick> text`, or choose it {option('speaker')}"
    note(path, 0 if spoken else count, f"no speaker was found. For linking, {remedy}. Messages")


def _is_total(row: Any, columns: Columns) -> bool:
    """Whether a row is a sheet's sum: the word, and then only numbers, with a blank text or speaker."""
    first = next(iter(row.values()), None) if isinstance(row, dict) else None
    if not isinstance(first, str) or not _TOTAL.fullmatch(first):
        return False
    cells = (cell for cell in row.values() if isinstance(cell, str))
    return bool(_TOTAL.fullmatch(" ".join(cells))) and "" in columns.values(row)[:2]


def linked(path: Path, sent: Sequence[Post], name: Any) -> Conversation:
    """Turn the ids of replies into indices. A reply whose parent is not there has an unknown parent."""
    if any(found.reply_to is not None for found in sent):
        _check_ids(sent)
    seen: dict[Any, int] = {}
    messages, speakers, lost = [], Speakers(), 0
    for index, (message, key, reply_to, _, speaker_id) in enumerate(sent):
        seen[key] = index
        if speaker_id and (speaker := speakers.name(speaker_id, message.speaker)) != message.speaker:
            message = replace(message, speaker=speaker)
        if reply_to is not None and reply_to in seen:
            message = replace(message, parents=(seen[reply_to],))
        elif reply_to is not None:
            lost += 1
        messages.append(message)
    note(path, lost, "replies left unlinked, as no earlier message has the id that they name")
    return Conversation(tuple(messages), name)


def _check_ids(sent: Sequence[Post]) -> None:
    """Each id must name one message. Exports that overlap may hold that message twice."""
    named: dict[Any, Post] = {}
    for found in sent:
        if found.id is not None and named.setdefault(found.id, found) != found:
            remedy = f"give each message its own id, or choose the conversations {option('conversation')}"
            if _ROUNDED.fullmatch(key := str(found.id)[:40]) or re.fullmatch(r"\d{15}0+", key):
                remedy = f"they were rounded, so {_KEEP_DIGITS}"
            raise KdcError(f"the ids repeat, and a reply to {key!r} could mean several messages; {remedy}")
    for found in sent:
        _check_digits("id", found.id)
        _check_digits("reply_to", found.reply_to)


def table(path: Path, rows: Iterable[Row], columns: Columns) -> Iterator[Conversation]:
    """A conversation for each value of the `conversation` column, or one in all."""
    chats: dict[str | None, list[Post]] = defaultdict(list)
    for found in posts(path, rows, columns, live=False):
        chats[found.conversation].append(found)
    every = [found for sent in chats.values() for found in sent]
    if any(found.reply_to for found in every) and not any(found.id for found in every):
        raise fault(path, None, f"has replies, and no ids for them to name; choose the ids {option('id')}")
    if len(chats) > 1:
        note(path, len(chats.get(None, ())), "rows that name no conversation, read as one of their own")
    for name, sent in chats.items():
        with reading(path, name and f"conversation {name!r}", "a table of messages"):
            conversation = linked(path, _in_time_order(path, sent), name)
        yield conversation


def _in_time_order(path: Path, sent: list[Post]) -> list[Post]:
    """Exports often list the newest first. Any other order is the user's, and indices rely on it."""
    times = [p.message.time for p in sent if p.message.time]
    if len(times) < len(sent) or times == sorted(times) or any(p.message.parents for p in sent):
        return sent
    # Without dates, a late time and then an early one are an evening and the next morning.
    overnight = len(times) == 2 and times[0].date() == NO_DAY.date()
    if times == sorted(times, reverse=True) and not overnight:
        note(path, len(sent), "messages listed newest first, read oldest first")
        return sent[::-1]
    note(path, len(sent), "messages whose times are out of order, read in the order of their rows")
    return sent
