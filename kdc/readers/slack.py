"""Slack exports: a folder a channel, a JSON file a day, and lists that name each user and channel.

Give the zip file, its folder, a channel's folder, a day's file, or an answer of `conversations.history`. A
channel is a conversation, and `thread_ts` becomes `thread`, also where the root is missing. A message without
text takes it from its blocks and attachments, without their buttons.
"""

import html
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from kdc.readers import json_files, text
from kdc.readers.rows import Row, note, reading
from kdc.readers.speakers import Speakers
from kdc.readers.times import moment
from kdc.records import Conversation, Message

DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")
_NAMES = ("users.json", "org_users.json", "channels.json", "groups.json")
_EDITS = ("message_changed", "message_deleted", "message_replied")
# Slack keeps adding subtypes for its own notices, so it is those of speech that are listed.
_SPOKEN = re.compile(
    r"|(bot|me)_message|(thread|reply)_broadcast|file_(share|comment)|slackbot_response|assistant_app_thread"
)
_MARKUP = re.compile(r"<([@#!]?)([^<>|]+)(?:\|([^<>]*))?>")
_NOT_SHOWN = "This content can't be displayed."  # Slack's own text for a message of blocks alone.
# Where blocks and attachments have words, in reading order.
_PARTS = ("pretext", "title", "text", "value", "fields", "elements", "rows", "blocks")
_RUNS = ("rich_text_section", "rich_text_quote", "rich_text_preformatted")
_RUN_MARKUP = {
    "user": "<@{user_id}>",
    "channel": "<#{channel_id}>",
    "usergroup": "<!subteam^{usergroup_id}>",
    "broadcast": "<!{range}>",
    "emoji": ":{name}:",
}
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


def folder_rows(folder: Path, files: Iterable[Path]) -> Iterator[Row]:
    """A whole export, or one channel's folder within it."""
    lists = [file for name in _NAMES if (file := folder.resolve().parent / name).is_file()]
    return channels([*lists, *files], lambda file: "".join(text.pieces(file)))


def channels(files: Iterable[Path], read: Callable[[Path], str]) -> Iterator[Row]:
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
        speakers = Speakers()
        return Conversation(
            tuple(_message(sent[ts], names, speakers) for ts in sorted(sent, key=float)), name
        )


def _message(post: Any, names: Mapping[str, str], speakers: Speakers) -> Message:
    time, thread = moment(float(post["ts"])), post.get("thread_ts")
    if comment := post.get("comment"):  # On a file. The post around it has no author.
        post = {"user": comment.get("user"), "text": comment.get("comment")}
    key = post.get("user") or post.get("bot_id")
    bot = post.get("username") or (post.get("bot_profile") or {}).get("name")
    speaker = speakers.name(key, names.get(key) or post.get("user") or bot or key)
    words = _MARKUP.sub(lambda markup: _shown(names, speakers, *markup.groups()), _written(post))
    words = words.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")  # The only three escaped.
    if not _SPOKEN.fullmatch(post.get("subtype") or ""):
        return Message(words, time=time, thread=thread, role="system")
    return Message(words, speaker, time, thread=thread)


def _written(post: Any) -> str:
    """An app may put all that it says in blocks or attachments."""
    if post.get("text") and post["text"] != _NOT_SHOWN:
        return post["text"]
    return _markup([post.get("blocks"), post.get("attachments")])


def _markup(node: Any) -> str:
    """Blocks and attachments, written as a message's `text` would be. Buttons are no part of it."""
    if isinstance(node, list):
        return " ".join(filter(None, map(_markup, node)))
    if not isinstance(node, Mapping):
        return "" if node is None else str(node)
    if node.get("type") in _RUNS:
        return "".join(map(_run, node["elements"]))
    if node.get("type") in ("actions", "context_actions", "button"):
        return ""
    return _markup([node.get(key) for key in _PARTS]) or node.get("fallback") or ""


def _run(run: Any) -> str:
    if run.get("type") in _RUN_MARKUP:
        return _RUN_MARKUP[run["type"]].format_map(run)
    return html.escape(run.get("text") or run.get("url") or run.get("fallback") or "", quote=False)


def _shown(names: Mapping[str, str], speakers: Speakers, mark: str, target: str, label: str | None) -> str:
    """`<@user>`, `<#channel>`, `<!here>`, `<!subteam^id>`, `<!date^...>` or a link, with any `|label`."""
    if mark == "@":
        return mark + (speakers.name(target, names.get(target)) or label or target)
    if mark == "#":
        return mark + (names.get(target) or label or target)
    if mark == "!" and not target.startswith("date^"):
        return "@" + (label or target.removeprefix("subteam^")).removeprefix("@")
    return label or target
