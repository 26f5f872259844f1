"""DiscordChatExporter's JSON: a channel a file.

A folder may hold several. Only messages of the type `Reply` have a parent, so not forwards or pins. A message
without text takes it from its embeds, a forwarded message, or a sticker's name.
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from kdc.readers.messages import Post, linked
from kdc.readers.rows import Row, reading
from kdc.readers.speakers import Speakers
from kdc.readers.times import moment
from kdc.records import Message

# The other types are the server's notices. The exporter writes those that it has no name for as numbers.
_SPOKEN = {"Default", "Reply", "20", "23"}  # 20 and 23 are an app's answers to commands.


def is_export(document: Any) -> bool:
    return isinstance(document, Mapping) and document.keys() >= {"guild", "channel", "messages"}


def rows(path: Path, document: Any) -> Iterator[Row]:
    with reading(path, None, "a DiscordChatExporter file"):
        # An export can be made newest first.
        entries, speakers = sorted(document["messages"], key=_time), Speakers()
        yield None, linked(path, [_post(e, speakers) for e in entries], document["channel"].get("name"))


def _time(entry: Any) -> Any:
    return moment(entry["timestamp"])


def _post(entry: Any, speakers: Speakers) -> Post:
    kind, words, time = str(entry["type"]), _written(entry), _time(entry)
    if kind not in _SPOKEN:
        return Post(Message(words, time=time, role="system"), entry["id"])
    speaker = speakers.name(entry["author"].get("id"), entry["author"]["name"])
    words = _with_account_names(words, entry.get("mentions") or (), speakers)
    # Forwards and pins have a reference too.
    reply_to = (entry.get("reference") or {}).get("messageId") if kind == "Reply" else None
    return Post(Message(words, speaker, time), entry["id"], reply_to)


def _written(entry: Any) -> str:
    """An app often answers with embeds alone, a forward has its text apart, and a sticker has a name."""
    if entry.get("content"):
        return entry["content"]
    if entry.get("forwardedMessage"):
        return _written(entry["forwardedMessage"])
    words = [sticker.get("name") for sticker in entry.get("stickers") or ()]
    for embed in entry.get("embeds") or ():
        fields = (field.get(key) for field in embed.get("fields") or () for key in ("name", "value"))
        words += [
            embed.get("title"),
            embed.get("description"),
            *fields,
            (embed.get("footer") or {}).get("text"),
        ]
    return " ".join(filter(None, words))


def _with_account_names(words: str, mentioned: Any, speakers: Speakers) -> str:
    """Mentions show ids or nicknames, which need not be unique. Speakers go by their account names."""
    names = {
        written: "@" + speakers.name(user["id"], user["name"])
        for user in mentioned
        for written in (f"<@{user['id']}>", f"<@!{user['id']}>", f"@{user.get('nickname') or user['name']}")
    }
    longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return (
        re.sub(rf"(?:{longest_first})(?:(?<=>)|(?![A-Za-z0-9_]))", lambda found: names[found[0]], words)
        if names
        else words
    )
