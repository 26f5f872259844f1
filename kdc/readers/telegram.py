"""Telegram Desktop's `result.json`, of one chat or of a whole account.

`reply_to_message_id` gives the parent, unless it names a forum topic or is in another chat. A message without
text takes it from a rich message, a poll or checklist with its options, a place, a game, an invoice, or a
sticker's emoji.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from kdc.readers.messages import Post, linked
from kdc.readers.rows import Row, reading
from kdc.readers.times import moment
from kdc.records import Message

_LISTS = ("chats", "left_chats")
# Where a message has words: its own, or those of a rich message, poll, checklist, place, game or invoice.
_CONTENT = ("text", "rich_message", "poll", "todo_list", "place_name", "address", "sticker_emoji",
            "game_title", "game_description", "invoice_information")  # fmt: skip
# What these hold, in reading order. Runs of styled text follow each other without a space.
_RUNS = ("question", "title", "text", "source", "formula", "description")
_BLOCKS = ("answers", "block", "blocks", "items", "articles", "rows", "cells", "caption", "credit")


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
    words = " ".join(_words(entry[key]) for key in _CONTENT if key in entry)
    time = moment(entry.get("date_unixtime") or entry.get("date"))
    if entry["type"] != "message":
        notice = f"{entry.get('actor') or ''} {entry.get('action', entry['type']).replace('_', ' ')} {words}"
        return Post(Message(notice, time=time, role="system"), entry["id"])
    reply_to = entry.get("reply_to_message_id")
    # In a forum, every post "replies" to its topic. With a peer, the id is one in another chat.
    if reply_to in topics or entry.get("reply_to_peer_id"):
        reply_to = None
    speaker = entry.get("from") or entry.get("from_id")
    return Post(Message(words, speaker, time), entry["id"], reply_to, speaker_id=entry.get("from_id"))


def _words(node: Any, between: str = "") -> str:
    if isinstance(node, list):
        return between.join(map(_words, node))
    if not isinstance(node, Mapping):
        return node or ""
    return " ".join(_words(node[key], " " * (key in _BLOCKS)) for key in (*_RUNS, *_BLOCKS) if key in node)
