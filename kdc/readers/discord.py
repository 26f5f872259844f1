"""DiscordChatExporter's JSON: a channel a file."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from kdc.readers.cells import moment
from kdc.readers.messages import Post, linked
from kdc.readers.rows import Row, reading
from kdc.records import Message

# Types from 1 to 18 are the server's notices. The exporter writes those that it has no name for as numbers.
_SPOKEN = {"Default", "Reply", "20", "23"}  # 20 and 23 are an app's answers to commands.


def is_export(document: Any) -> bool:
    return isinstance(document, Mapping) and document.keys() >= {"guild", "channel", "messages"}


def rows(path: Path, document: Any) -> Iterator[Row]:
    with reading(path, None, "a DiscordChatExporter file"):
        sent = [_post(entry) for entry in document["messages"]]
        sent.sort(key=lambda post: post.message.time or 0)  # An export can be made newest first.
        yield None, linked(path, sent, document["channel"].get("name"))


def _post(entry: Any) -> Post:
    kind, words, time = str(entry["type"]), entry.get("content") or "", moment(entry["timestamp"])
    if kind not in _SPOKEN:
        return Post(Message(words, time=time, role="system"), entry["id"])
    # Mentions show nicknames, which need not be unique. Speakers go by their account names.
    for user in sorted(entry.get("mentions") or (), key=lambda user: -len(user.get("nickname") or "")):
        words = words.replace(f"<@{user['id']}>", f"@{user['name']}")
        words = words.replace(f"@{user.get('nickname') or user['name']}", f"@{user['name']}")
    # Forwards and pins have a reference too.
    reply_to = (entry.get("reference") or {}).get("messageId") if kind == "Reply" else None
    return Post(Message(words, entry["author"]["name"], time), entry["id"], reply_to)
