"""Telegram Desktop's `result.json`, of one chat or of a whole account."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from kdc.readers.messages import Post, linked
from kdc.readers.rows import Row, reading
from kdc.readers.times import moment
from kdc.records import Message

_LISTS = ("chats", "left_chats")


def is_export(document: Any) -> bool:
    if not isinstance(document, Mapping):
        return False
    entries = document.get("messages")
    if isinstance(entries, list):
        dated = (entry for entry in entries if isinstance(entry, Mapping) and entry.keys() >= {"id", "date"})
        return any(entry.get("type") in ("message", "service") for entry in dated)
    return any(isinstance(document.get(key), Mapping) and "list" in document[key] for key in _LISTS)


def rows(path: Path, document: Any) -> Iterator[Row]:
    with reading(path, None, "a Telegram export"):
        chats = [chat for key in _LISTS if key in document for chat in document[key]["list"]] or [document]
        for chat in chats:
            entries = chat.get("messages") or ()
            topics = {entry["id"] for entry in entries if entry.get("action") == "topic_created"}
            yield None, linked(path, [_post(e, topics) for e in entries], chat.get("name") or chat.get("id"))


def _post(entry: Any, topics: set[int]) -> Post:
    parts = entry.get("text") or ""
    words = (
        parts if isinstance(parts, str) else "".join(p if isinstance(p, str) else p["text"] for p in parts)
    )
    time = moment(entry.get("date_unixtime") or entry.get("date"))
    if entry["type"] != "message":
        notice = f"{entry.get('actor') or ''} {entry.get('action', entry['type']).replace('_', ' ')} {words}"
        return Post(Message(notice, time=time, role="system"), entry["id"])
    reply_to = entry.get("reply_to_message_id")
    # In a forum, every post "replies" to its topic. With a peer, the id is one in another chat.
    if reply_to in topics or entry.get("reply_to_peer_id"):
        reply_to = None
    speaker = entry.get("from") or entry.get("from_id")
    return Post(Message(words or entry.get("sticker_emoji", ""), speaker, time), entry["id"], reply_to)
