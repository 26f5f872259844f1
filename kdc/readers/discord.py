"""DiscordChatExporter's JSON: a channel a file."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from kdc.readers.messages import Post, linked
from kdc.readers.rows import Row, reading
from kdc.readers.times import moment
from kdc.records import Message

# The other types are the server's notices. The exporter writes those that it has no name for as numbers.
_SPOKEN = {"Default", "Reply", "20", "23"}  # 20 and 23 are an app's answers to commands.


def is_export(document: Any) -> bool:
    return isinstance(document, Mapping) and document.keys() >= {"guild", "channel", "messages"}


def rows(path: Path, document: Any) -> Iterator[Row]:
    with reading(path, None, "a DiscordChatExporter file"):
        sent = [_post(entry) for entry in document["messages"]]
        sent.sort(key=lambda post: post.message.time or 0)  # An export can be made newest first.
        yield None, linked(path, sent, document["channel"].get("name"))


def _post(entry: Any) -> Post:
    kind, words, time = str(entry["type"]), _written(entry), moment(entry["timestamp"])
    if kind not in _SPOKEN:
        return Post(Message(words, time=time, role="system"), entry["id"])
    words = _with_account_names(words, entry.get("mentions") or ())
    # Forwards and pins have a reference too.
    reply_to = (entry.get("reference") or {}).get("messageId") if kind == "Reply" else None
    return Post(Message(words, entry["author"]["name"], time), entry["id"], reply_to)


def _written(entry: Any) -> str:
    """An app often answers with embeds alone, and a forward has its text apart."""
    embedded = (
        embed.get(key) or "" for embed in entry.get("embeds") or () for key in ("title", "description")
    )
    return entry.get("content") or (entry.get("forwardedMessage") or {}).get("content") or " ".join(embedded)


def _with_account_names(words: str, mentioned: Any) -> str:
    """Mentions show ids or nicknames, which need not be unique. Speakers go by their account names."""
    names = {
        written: f"@{user['name']}"
        for user in mentioned
        for written in (f"<@{user['id']}>", f"<@!{user['id']}>", f"@{user.get('nickname') or user['name']}")
    }
    longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(longest_first, lambda found: names[found[0]], words) if names else words
