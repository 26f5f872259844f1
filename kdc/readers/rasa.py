"""Rasa's NLU training data in YAML.

This reads YAML's nodes, not its values: they know their lines, and intents such as `no` and `007` stay text.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml

from kdc.errors import DataError
from kdc.limits import MAX_NESTING
from kdc.readers.rows import Row

# [Oslo](city), [Oslo]{"entity": "city"}, or [Oslo][{...}, {...}]
_ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]+\)|\{[^{}]+\}|\[\s*(?:\{[^{}]+\}[\s,]*)+\])")
_NOT_UTTERANCES = {"synonym", "regex", "lookup"}
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def rows(path: Path, lines: Iterable[str]) -> Iterator[Row]:
    """The examples under `nlu`. A project's other files, such as its stories, have none."""
    for document in _documents(path, "\n".join(lines)):
        for key, blocks in document.value if isinstance(document, yaml.MappingNode) else ():
            if key.value == "nlu" and blocks.value:
                for block in _expect(path, blocks, yaml.SequenceNode, "a list of `- intent:` blocks"):
                    yield from _intent(path, block)


def _documents(path: Path, content: str) -> list[Any]:
    try:
        depth = 0
        for event in yaml.parse(content, _LOADER):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_NESTING:
                problem = f"is nested past the limit of {MAX_NESTING} levels; flatten it"
                raise DataError(path, problem, _line(event))
        return list(yaml.compose_all(content, _LOADER))
    except yaml.MarkedYAMLError as error:
        problem = f"is not valid YAML ({error.problem}); check its quotes, and indent with spaces"
        raise DataError(path, problem, error.problem_mark.line + 1 if error.problem_mark else None) from None
    except yaml.reader.ReaderError as error:
        raise DataError(path, f"is not valid YAML ({error.reason}); remove that character") from None


def _intent(path: Path, block: Any) -> Iterator[Row]:
    fields = _fields(path, block, "an `- intent:` block")
    if fields.keys() & _NOT_UTTERANCES and "intent" not in fields:
        return
    if not fields.keys() >= {"intent", "examples"}:
        raise DataError(path, "needs both `intent:` and `examples:`; check their spelling", _line(block))
    label = _expect(path, fields["intent"], yaml.ScalarNode, "the intent's name")
    for line, example in _examples(path, fields["examples"]):
        yield line, {"text": _ENTITY.sub(r"\1", example), "label": label}


def _examples(path: Path, node: Any) -> Iterator[tuple[int, str]]:
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            if isinstance(item, yaml.MappingNode):
                item = _fields(path, item, "an example").get("text", item)
            yield _line(item), _expect(path, item, yaml.ScalarNode, "an example, or `text:` and an example")
        return
    block = _expect(path, node, yaml.ScalarNode, "`examples: |` and an example a line")
    if node.style == ">":
        raise DataError(path, "`>` joins the examples into one; write `examples: |`", _line(node))
    for line, example in enumerate(map(str.strip, block.split("\n")), _line(node) + (node.style == "|")):
        if example.startswith("-"):
            yield line, example[1:]
        elif example and not example.startswith("#"):
            raise DataError(path, f"the example {example[:40]!r} must start with `- `", line)


def _fields(path: Path, node: Any, what: str) -> dict[str, Any]:
    fields = {}
    for key, value in _expect(path, node, yaml.MappingNode, what):
        name = _expect(path, key, yaml.ScalarNode, "a name")
        if name in fields:
            raise DataError(path, f"repeats `{name}:`; start each intent with `- intent:`", _line(key))
        fields[name] = value
    return fields


def _expect(path: Path, node: Any, kind: Any, what: str) -> Any:
    if node.id != kind.id:
        raise DataError(path, f"is not laid out as Rasa's NLU data; write {what} here", _line(node))
    return node.value


def _line(node: Any) -> int:
    return node.start_mark.line + 1
