"""Choosing the reader of a file or folder: by extension where that settles it, or else by the first lines."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from kdc.errors import DataError
from kdc.readers import (
    alexa,
    archives,
    delimited,
    dialogflow,
    discord,
    excel,
    grid,
    irc,
    json_files,
    luis,
    parquet,
    plain,
    rasa_json,
    shards,
    slack,
    telegram,
    text,
    ubuntu,
    watson,
)
from kdc.readers.columns import Columns
from kdc.readers.rows import Row, note

_BINARY: dict[str, Callable[[Path, Columns], Iterator[Row]]] = {
    ".xlsx": excel.rows,
    ".xlsm": excel.rows,
    ".parquet": parquet.rows,
    ".pq": parquet.rows,
    ".zip": lambda path, _: _zip_rows(path),
}
_DOCUMENTS = (
    (alexa.is_model, alexa.rows),
    (rasa_json.is_data, rasa_json.rows),
    (dialogflow.is_intent, dialogflow.rows),
    (luis.is_project, luis.rows),
    (watson.is_skill, watson.rows),
    (discord.is_export, discord.rows),
    (slack.is_history, slack.history_rows),
    (telegram.is_export, telegram.rows),
)
_YAML = (".yml", ".yaml")
_RASA_PROJECT = ("config.yml", "config.yaml", "domain.yml", "domain.yaml")
_JSON = (".json", ".jsonl", ".ndjson")
_JSON_START = re.compile(r"""(?=[\[{])[\[\s]*+(\{\s*+'?)?("|(?<=')|[\]}\s]*$)""")
_FENCE = re.compile(r"```\w*\s*")
EVENT_FIELDS = ("event:", "data:", "id:")  # Of server-sent events, in which MCP answers over HTTP.
LOGS = (".txt", ".log", ".weechatlog")
_TABLES = (*_JSON, ".csv", ".tsv", ".parquet", ".pq")
_OTHER_SHEETS = (".xls", ".xlsb", ".ods", ".numbers")


def tables(
    path: Path, columns: Columns, encoding: str | None, keep_blank: bool = False
) -> Iterator[tuple[Path, Iterator[Row]]]:
    """Each file at `path`, and its rows. With `keep_blank`, a blank line of plain text is a row."""
    if not path.is_dir():
        yield path, file_rows(path, columns, encoding, keep_blank)
        return
    is_project = (path / "data").is_dir() and any((path / name).is_file() for name in _RASA_PROJECT)
    files = walk(path / "data" if is_project else path)
    if slack.has_days(files):
        yield path, slack.folder_rows(path, files)
    elif not is_project and (intents := dialogflow.intent_files(path, files)):
        yield path, dialogflow.agent_rows(path, intents, partial(_content, encoding=encoding))
    else:
        yield from ((file, file_rows(file, columns, encoding)) for file in _members(path, files, encoding))


def file_rows(path: Path, columns: Columns, encoding: str | None, keep_blank: bool = False) -> Iterator[Row]:
    suffix = text.suffix(path)
    if suffix in _BINARY:
        return _BINARY[suffix](path, columns)
    if suffix in _OTHER_SHEETS:
        raise DataError(path, f"kdc does not read {suffix} files; save it as .xlsx or CSV")
    if dialogflow.PHRASES.fullmatch(path.name):
        return dialogflow.agent_rows(path, dialogflow.with_intent(path), partial(_content, encoding=encoding))
    lines = text.lines(path, encoding)
    if suffix in (*_TABLES, *_YAML):
        lines = _without_fence(lines)
    if suffix in _YAML:
        from kdc.readers import rasa  # PyYAML is slow to import.

        return rasa.rows(path, lines)
    return text_rows(path, lines, columns, keep_blank)


def _content(path: Path, encoding: str | None) -> str:
    return "\n".join(_without_fence(text.lines(path, encoding)))


def _zip_rows(path: Path) -> Iterator[Row]:
    with archives.opened(path) as archive:
        members = archives.members(path, archive)

        def read(file: Path) -> str:
            return archive.read(members[file]).decode("utf-8-sig")

        if any(slack.DAY.fullmatch(file.name) for file in members):
            yield from slack.channels(members, read)
        elif intents := dialogflow.intent_files(path, members):
            yield from dialogflow.agent_rows(path, intents, read)
        else:
            problem = "is not a Slack export, with files such as general/2026-03-01.json"
            raise DataError(path, f"{problem}, or a Dialogflow ES agent, with intents/NAME.json; unpack it")


def table_rows(path: Path, columns: Columns, encoding: str | None) -> Iterator[Row]:
    """The rows of a table or of JSON, where no other format will do."""
    if text.suffix(path) in (*_BINARY, *_OTHER_SHEETS):
        return file_rows(path, columns, encoding)
    first, lines = text.first_line(_without_fence(text.lines(path, encoding)))
    if first.startswith(EVENT_FIELDS):
        data = (line.removeprefix("data:") if line.startswith("data:") else "" for line in lines)
        return json_files.line_rows(path, data)
    if text.suffix(path) in _JSON or _JSON_START.match(first):
        return json_files.rows(path, lines)
    return delimited.rows(path, lines, columns)


def is_binary(path: Path) -> bool:
    return text.suffix(path) in _BINARY


def is_table(path: Path) -> bool:
    return text.suffix(path) in (*_TABLES, ".xlsx", ".xlsm")


def is_data(path: Path) -> bool:
    return is_table(path) or text.suffix(path) in _YAML


def shards_of(folder: Path) -> list[Path]:
    return shards.in_order(folder, [file for file in walk(folder) if text.suffix(file) in _TABLES])


def _without_fence(lines: Iterable[str]) -> Iterator[str]:
    """A file that was pasted from Markdown may keep its code fence, which is read as blank lines."""
    first, rest = text.first_line(lines)
    return ("" if _FENCE.fullmatch(line) else line for line in rest) if _FENCE.fullmatch(first) else rest


def goes_by_line(first: str, columns: Columns) -> bool:
    """Whether stdin that starts with this line is neither a JSON list nor a table."""
    return first.startswith("{") or not (_JSON_START.match(first) or delimited.has_header([first], columns))


def text_rows(path: Path, lines: Iterable[str], columns: Columns, keep_blank: bool = False) -> Iterator[Row]:
    suffix = text.suffix(path)
    first, lines = text.first_line(lines)
    is_fasttext = plain.has_label(first) and not first.rstrip().endswith(("}", "]", ","))
    if suffix in _JSON or (_JSON_START.match(first) and not is_fasttext):
        return json_rows(path, json_files.rows(path, lines))
    # Stdin may be live.
    head, lines = ([first], lines) if path == text.STDIN else text.head(lines, grid.HEAD)
    if plain.has_label(first):
        return plain.rows(path, lines)
    if ubuntu.is_dialogue(first):
        return ubuntu.dialogue_rows(path, lines)
    if ubuntu.is_ranking(head):
        return ubuntu.ranking_rows(path, lines)
    if suffix in (".csv", ".tsv") or delimited.has_header(head, columns):
        return delimited.rows(path, lines, columns)
    if irc.is_log(path, head):
        return iter([(None, irc.conversation(path, lines))])
    return plain.rows(path, lines, keep_blank)


def is_document(value: Any) -> bool:
    return any(is_kind(value) for is_kind, _ in _DOCUMENTS)


def json_rows(path: Path, values: Iterable[Row]) -> Iterator[Row]:
    """The values as they are, or the rows in them if they are another program's documents."""
    head, rows = text.head(values, 1)
    for _, first in head:
        for is_kind, read in _DOCUMENTS:
            if is_kind(first):
                return chain.from_iterable(read(path, document) for _, document in rows)
        if luis.is_utterance(first):
            return ((place, luis.utterance(row)) for place, row in rows)
        if slack.is_message(first):
            return iter([(None, slack.channel(path, [post for _, post in rows], {}, None))])
    return rows


def walk(folder: Path) -> list[Path]:
    files = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name[0] != "." and name not in ("node_modules", "__MACOSX")]
        files += [Path(parent, name) for name in names if name[0] != "."]
    return sorted(files)


def _members(folder: Path, files: list[Path], encoding: str | None) -> list[Path]:
    """The files of a format that spans several. Any others are likely splits, which must not be merged."""

    def having(suffixes: tuple[str, ...]) -> list[Path]:
        return [file for file in files if text.suffix(file) in suffixes]

    def start(file: Path) -> list[str]:
        return text.head(text.lines(file, encoding), grid.HEAD)[0]

    def json_with(keys: str) -> list[Path]:
        return [file for file in having((".json",)) if re.search(rf'"({keys})"\s*:', " ".join(start(file)))]

    rasa: list[Path] = []
    logs = [file for file in having(LOGS) if file.parent == folder and ".annotation." not in file.name]
    found = (
        [file for file in logs if ".ascii." in file.name]
        or [file for file in files if file == folder / "result.json"]
        or json_with("interactionModel|languageModel|guild")
        or (rasa := sorted([*having(_YAML), *json_with(rasa_json.KEY)]))
        or [file for file in having((".tsv",)) if any(map(ubuntu.is_dialogue, start(file)[:1]))]
        or [file for file in logs if irc.is_log(file, start(file))]
        or shards_of(folder)
        or [file for file in having((".json",)) if '"userSays"' in _content(file, encoding)]
    )
    if not found:
        inside = ", ".join(sorted(file.name for file in folder.iterdir())[:6]) or "nothing"
        problem = "is not a folder of numbered shards, IRC logs, Rasa data, or exports of bots or chats"
        raise DataError(folder, f"{problem}; name a file or folder in it (it holds {inside})")
    if ".ascii." not in found[0].name:
        kinds = (".json", ".md") if rasa else tuple(sorted(set(map(text.suffix, found))))
        unread = set(having(kinds)).difference(found, map(irc.annotation, found))
        note(folder, len(unread), f"other {' and '.join(kinds)} files, not read")
    return found
