"""Slack exports: a folder a channel, a JSON file a day, and the names in `users.json`."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from kdc.errors import DataError
from kdc.readers import archives, json_files, text
from kdc.readers.cells import moment
from kdc.readers.rows import Row, note, reading
from kdc.records import Conversation, Message

DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")
_USERS = ("users.json", "org_users.json")
_EDITS = ("message_changed", "message_deleted", "message_replied")
_NOTICES = ("channel_", "group_", "pinned_item", "unpinned_item", "bot_add", "bot_remove", "tombstone")
_MARKUP = re.compile(r"<([@#!]?)([^<>|]+)(?:\|([^<>]*))?>")
_KIND = "a Slack export"


def is_message(row: Any) -> bool:
    return isinstance(row, Mapping) and row.get("type") == "message" and "ts" in row


def zip_rows(path: Path) -> Iterator[Row]:
    with archives.opened(path) as archive:
        members = {path / name.replace("\\", "/").lstrip("/"): name for name in archive.namelist()}
        if not any(DAY.fullmatch(file.name) for file in members):
            raise DataError(
                path, "is not a Slack export, with files such as general/2026-03-01.json; unpack it"
            )
        yield from _channels(members, lambda file: archive.read(members[file]).decode("utf-8-sig"))


def folder_rows(folder: Path, files: Iterable[Path]) -> Iterator[Row]:
    """A whole export, or one channel's folder within it."""
    users = [file for name in _USERS if (file := folder.resolve().parent / name).is_file()]
    return _channels([*users, *files], lambda file: "".join(text.pieces(file)))


def _channels(files: Iterable[Path], read: Callable[[Path], str]) -> Iterator[Row]:
    names: dict[str, str] = {}
    days = defaultdict(list)
    for file in sorted(files):
        if file.name in _USERS:
            with reading(file, None, _KIND):
                names |= {user["id"]: user.get("name") for user in json_files.parse(file, read(file))}
        elif DAY.fullmatch(file.name):
            days[file.parent].append(file)
    for folder, channel_days in days.items():
        posts = []
        for file in channel_days:
            with reading(file, None, _KIND):
                posts += json_files.parse(file, read(file))
        yield None, channel(folder, posts, names, folder.resolve().name)


def channel(path: Path, posts: list[Any], users: Mapping[str, str], name: str | None) -> Conversation:
    """`thread_ts` names a thread's root, not a parent, so it holds also where the root is missing."""
    with reading(path, None, _KIND):
        sent = {post["ts"]: post for post in posts if post.get("subtype") not in _EDITS}
        note(path, len(posts) - len(sent), "records of edits and repeats, skipped")
        names = {p["user"]: p["user_profile"].get("name") for p in posts if p.get("user_profile")} | dict(
            users
        )
        return Conversation(tuple(_message(sent[ts], names) for ts in sorted(sent, key=float)), name)


def _message(post: Any, names: Mapping[str, str]) -> Message:
    def shown(markup: re.Match[str]) -> str:
        mark, target, label = markup.groups()
        if mark == "@":
            return f"@{names.get(target) or target}"
        return f"#{label or target}" if mark == "#" else label or mark.replace("!", "@") + target

    attached = (item.get("text") or item.get("fallback") or "" for item in post.get("attachments") or ())
    words = _MARKUP.sub(shown, post.get("text") or " ".join(attached))
    words = words.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")  # The only three escaped.
    time, thread = moment(float(post["ts"])), post.get("thread_ts")
    if (post.get("subtype") or "").startswith(_NOTICES):
        return Message(words, time=time, thread=thread, role="system")
    bot = post.get("username") or (post.get("bot_profile") or {}).get("name") or post.get("bot_id")
    return Message(words, names.get(post.get("user")) or post.get("user") or bot, time, thread=thread)
