"""Rows as messages, and a table with a message a row as conversations."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from kdc.readers import openai
from kdc.readers.cells import items, scalar
from kdc.readers.columns import Columns, option
from kdc.readers.rows import Row, fault, note, reading
from kdc.readers.times import moment
from kdc.records import Conversation, Message, one_line


class Post(NamedTuple):
    """A message as an export has it, where a reply names its parent by an id."""

    message: Message
    id: Any = None
    reply_to: Any = None
    conversation: str | None = None


def post(row: Any, columns: Columns) -> Post:
    if isinstance(row, Message):
        return Post(row)
    if isinstance(row, str):
        return Post(Message(row))
    if openai.is_bare_message(row) and not columns.chosen:
        return Post(openai.message(row))
    text, speaker, time, role, thread, parents, conversation, key, reply_to = columns.values(row)
    words, indices = scalar(text), items(parents, ",;| \n")
    if isinstance(indices, list):
        indices = [int(key) if key.isdecimal() else key for key in filter(None, map(_id, indices))]
    message = Message(
        "" if words is None else words, scalar(speaker), moment(time), indices, scalar(thread), scalar(role)
    )
    return Post(message, _id(key), _id(reply_to), _id(conversation))


def _id(value: Any) -> str | None:
    """Data frames write 7 as 7.0 in a column that has gaps."""
    key = scalar(value)
    return None if key is None else one_line(str(key)).removesuffix(".0") or None


def posts(path: Path, rows: Iterable[Row], columns: Columns) -> Iterator[Post]:
    """A message a row. Speakers in a form or column that is not known must not be lost in silence."""
    count, spoken = 0, False
    for place, row in rows:
        with reading(path, place, "a message"):
            found = post(row, columns)
        count += 1
        spoken = spoken or bool(found.message.speaker or found.message.role)
        yield found
    remedy = f"write lines as `[10:00] <nick> text`, or choose it {option('speaker')}"
    note(path, 0 if spoken else count, f"no speaker was found. For linking, {remedy}. Messages")


def linked(path: Path, sent: Sequence[Post], name: Any) -> Conversation:
    """Turn the ids of replies into indices. A reply whose parent is not there has an unknown parent."""
    seen: dict[Any, int] = {}
    messages, lost = [], 0
    for index, (message, key, reply_to, _) in enumerate(sent):
        seen[key] = index
        if reply_to is not None and reply_to in seen:
            message = replace(message, parents=(seen[reply_to],))
        elif reply_to is not None:
            lost += 1
        messages.append(message)
    note(path, lost, "replies left unlinked, as no earlier message has the id that they name")
    return Conversation(tuple(messages), name)


def table(path: Path, rows: Iterable[Row], columns: Columns) -> Iterator[Conversation]:
    """A conversation for each value of the `conversation` column, or one in all."""
    chats: dict[str | None, list[Post]] = defaultdict(list)
    for found in posts(path, rows, columns):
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
    if times == sorted(times, reverse=True):
        note(path, len(sent), "messages listed newest first, read oldest first")
        return sent[::-1]
    note(path, len(sent), "messages whose times are out of order, read in the order of their rows")
    return sent
