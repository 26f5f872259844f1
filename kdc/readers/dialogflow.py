"""Dialogflow ES agents. Each intent is a file, with its phrases in it or in a file for each language.

Give the agent's zip file or folder, its `intents` folder, or one file of that. Phrases are read in all
languages, and a fallback intent's are out of scope. An intent whose priority is Ignore is skipped. In a
template, `@sys.geo-city:city` becomes `city`.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from kdc.readers import intents, json_files
from kdc.readers.rows import Row, note, reading

PHRASES = re.compile(r"(.+)_usersays_[\w-]+\.json")

_TEMPLATE_ENTITY = re.compile(r"@(?:sys\.)?([\w.-]*\w)(?::([\w-]+))?")  # @sys.geo-city:city
_KIND = "a Dialogflow intent"


def is_intent(document: Any) -> bool:
    return isinstance(document, Mapping) and ("userSays" in document or "fallbackIntent" in document)


def rows(path: Path, document: Any) -> Iterator[Row]:
    with reading(path, None, _KIND):
        intent = f"intent {document['name']!r}", _label(document), _texts(document.get("userSays") or ())
        yield from intents.rows(path, [intent])


def intent_files(root: Path, files: Collection[Path]) -> list[Path]:
    """Those of an agent that `root` is, or holds, or whose `intents` folder it is."""
    near = [file for file in files if file.suffix == ".json" and len(file.parts) <= len(root.parts) + 3]
    folders = {file.parent for file in near if PHRASES.fullmatch(file.name)}
    folders |= {file.with_name("intents") for file in near if file.name == "agent.json"}
    return sorted(file for file in near if file.parent in folders)


def with_intent(phrases: Path) -> list[Path]:
    """A file of phrases, and its intent's own file if that lies beside it."""
    return [file for file in (_intent_file(phrases), phrases) if file.is_file()]


def agent_rows(root: Path, files: Iterable[Path], read: Callable[[Path], str]) -> Iterator[Row]:
    return intents.rows(root, _intents(root, {file: json_files.parse(file, read(file)) for file in files}))


def _intents(root: Path, documents: Mapping[Path, Any]) -> Iterator[intents.Intent]:
    with_phrases = {_intent_file(file) for file in documents if PHRASES.fullmatch(file.name)}
    ignored = set()
    for file, document in documents.items():
        own = _intent_file(file)
        with reading(own, None, _KIND):
            intent = documents.get(own, {"name": own.stem})  # A file's name lacks some characters.
            label = _label(intent)
            if (intent.get("priority") or 0) < 0:
                ignored.add(own)
                continue
        with reading(file, None, _KIND):
            texts = _texts(document if file != own else intent.get("userSays") or ())
        if texts or file not in with_phrases:
            yield f"intent {label!r}" if file == root else _relative(file, root), label, texts
    note(root, len(ignored), "intents whose priority is Ignore, skipped")


def _relative(file: Path, root: Path) -> str:
    return file.relative_to(root).as_posix() if file.is_relative_to(root) else file.name


def _intent_file(file: Path) -> Path:
    return file.with_name(f"{found[1]}.json") if (found := PHRASES.fullmatch(file.name)) else file


def _label(intent: Any) -> str:
    """A fallback intent's phrases are negative examples."""
    return "oos" if intent.get("fallbackIntent") else intent["name"]


def _texts(phrases: Any) -> list[str]:
    """In a template, an entity stands where a value would, and is read as its parameter's name."""
    texts = []
    for phrase in phrases:
        text = "".join(part.get("text", "") for part in phrase["data"])
        if phrase.get("isTemplate"):
            text = _TEMPLATE_ENTITY.sub(lambda entity: entity[2] or entity[1], text)
        texts.append(text)
    return texts
