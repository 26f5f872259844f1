"""Slack exports: a folder a channel, a JSON file a day, and lists that name each user and channel."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from kdc.errors import DataError
from kdc.readers import archives, json_files, text
from kdc.readers.rows import Row, note, reading
from kdc.readers.times import moment
from kdc.records import Conversation, Message

DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")
_NAMES = ("users.json", "org_users.json", "channels.json", "groups.json")
_EDITS = ("message_changed", "message_deleted", "message_replied")
# Slack keeps adding subtypes for its own notices, so it is those of speech that are listed.
_SPOKEN = re.compile(r"|(bot|me)_message|(thread|reply)_broadcast|file_(share|comment)|slackbot_response")
_MARKUP = re.compile(r"<([@#!]?)([^<>|]+)(?:\|([^<>]*))?>")
_KIND = "a Slack export"


def is_message(row: Any) -> bool:
    return isinstance(row, Mapping) and row.get("type") == "message" and "ts" in row


def is_history(document: Any) -> bool:
    """Whether this is an answer of the Web API's `conversations.history` or `conversations.replies`."""
    posts = document.get("messages") if isinstance(document, Mapping) else None
    return isinstance(posts, list) and any(map(is_message, posts[:1]))


def history_rows(path: Path, document: Any) -> Iterator[Row]:
    yield None, channel(path, document["messages"], {}, None)


def has_days(files: Iterable[Path]) -> bool:
    """Whether files are named for days and hold Slack's messages, going by the first that holds anything."""
    days = (json_files.rows(file, text.lines(file)) for file in files if DAY.fullmatch(file.name))
    return next((is_message(row) for rows in days for _, row in rows), False)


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
    lists = [file for name in _NAMES if (file := folder.resolve().parent / name).is_file()]
    return _channels([*lists, *files], lambda file: "".join(text.pieces(file)))


def _channels(files: Iterable[Path], read: Callable[[Path], str]) -> Iterator[Row]:
    names: dict[str, str] = {}
    days = defaultdict(list)
    for file in sorted(files):
        if file.name in _NAMES:
            with reading(file, None, _KIND):
                names |= {each["id"]: each.get("name") for each in json_files.parse(file, read(file))}
        elif DAY.fullmatch(file.name):
            days[file.parent].append(file)
    for folder, channel_days in days.items():
        posts = []
        for file in channel_days:
            with reading(file, None, _KIND):
                posts += json_files.parse(file, read(file))
        yield None, channel(folder, posts, names, folder.resolve().name)


def channel(path: Path, posts: list[Any], listed: Mapping[str, str], name: str | None) -> Conversation:
    """`thread_ts` names a thread's root, not a parent, so it holds also where the root is missing."""
    with reading(path, None, _KIND):
        sent = {post["ts"]: post for post in posts if post.get("subtype") not in _EDITS}
        note(path, len(posts) - len(sent), "records of edits and repeats, skipped")
        names = {post["user"]: post["user_profile"].get("name") for post in posts if post.get("user_profile")}
        names.update(listed)
        return Conversation(tuple(_message(sent[ts], names) for ts in sorted(sent, key=float)), name)


def _message(post: Any, names: Mapping[str, str]) -> Message:
    time, thread = moment(float(post["ts"])), post.get("thread_ts")
    if comment := post.get("comment"):  # On a file. The post around it has no author.
        post = {"user": comment.get("user"), "text": comment.get("comment")}
    words = _MARKUP.sub(lambda markup: _shown(names, *markup.groups()), _written(post))
    words = words.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")  # The only three escaped.
    if not _SPOKEN.fullmatch(post.get("subtype") or ""):
        return Message(words, time=time, thread=thread, role="system")
    bot = post.get("username") or (post.get("bot_profile") or {}).get("name") or post.get("bot_id")
    return Message(words, names.get(post.get("user")) or post.get("user") or bot, time, thread=thread)


def _written(post: Any) -> str:
    """An app may put all that it says in blocks or attachments."""
    blocks = (item["text"]["text"] for item in post.get("blocks") or () if isinstance(item.get("text"), dict))
    attached = (item.get("text") or item.get("fallback") or "" for item in post.get("attachments") or ())
    return post.get("text") or " ".join([*blocks, *attached])


def _shown(names: Mapping[str, str], mark: str, target: str, label: str | None) -> str:
    """`<@user>`, `<#channel>`, `<!here>`, `<!subteam^id>`, `<!date^...>` or a link, with any `|label`."""
    if mark in ("@", "#"):
        return mark + (names.get(target) or label or target)
    if mark == "!" and not target.startswith("date^"):
        return "@" + (label or target.removeprefix("subteam^")).removeprefix("@")
    return label or target
