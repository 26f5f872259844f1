"""Rasa's NLU training data in YAML.

This reads YAML's nodes, not its values: they know their lines, and intents such as `no` and `007` stay text.

`[Oslo](city)` becomes `Oslo`. Synonyms, lookups and stories are not examples, and an intent may have none. Of
a whole project, `data/` is read.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml

from kdc.errors import DataError
from kdc.readers.intents import note_empty
from kdc.readers.rows import Row
from kdc.readers.yaml_files import documents, line_of

# [Oslo](city), [Oslo]{"entity": "city"}, or [Oslo][{...}, {...}]. A text or value may itself hold brackets.
_TEXT = r"\[((?:[^\[\]]|\[[^\[\]]*+\])++)\]"
_TYPE = r"\((?:[^()]|\([^()]*+\))++\)"
_OBJECT = r'\{(?:[^{}"]|"(?:[^"\\]|\\.)*+")++\}'
_ENTITY = re.compile(rf"{_TEXT}(?:{_TYPE}|{_OBJECT}|\[\s*+(?:{_OBJECT}[\s,]*+)++\])")
_NOT_UTTERANCES = {"synonym", "regex", "lookup"}


def rows(path: Path, lines: Iterable[str]) -> Iterator[Row]:
    """The examples under `nlu`. A project's other files, such as its stories, have none."""
    empty = []
    for block in _blocks(path, lines):
        fields = _fields(path, block, "an `- intent:` block")
        if fields.keys() & _NOT_UTTERANCES and "intent" not in fields:
            continue
        if "intent" not in fields or ("examples" not in fields and fields.keys() - {"intent", "metadata"}):
            raise DataError(
                path, "needs both `intent:` and `examples:`; check their spelling", line_of(block)
            )
        label = _expect(path, fields["intent"], yaml.ScalarNode, "the intent's name")
        examples = list(_examples(path, fields["examples"])) if "examples" in fields else []
        if not examples:
            empty.append(label)
        for line, example in examples:
            yield line, {"text": _ENTITY.sub(r"\1", example), "label": label}
    note_empty(path, empty)


def _blocks(path: Path, lines: Iterable[str]) -> Iterator[Any]:
    for document in documents(path, "\n".join(lines)):
        for key, blocks in document.value if isinstance(document, yaml.MappingNode) else ():
            if key.value == "nlu" and blocks.value:
                yield from _expect(path, blocks, yaml.SequenceNode, "a list of `- intent:` blocks")


def _examples(path: Path, node: Any) -> Iterator[tuple[int, str]]:
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            if isinstance(item, yaml.MappingNode):
                item = _fields(path, item, "an example").get("text", item)
            yield line_of(item), _expect(path, item, yaml.ScalarNode, "an example, or `text:` and an example")
        return
    block = _expect(path, node, yaml.ScalarNode, "`examples: |` and an example a line")
    if node.style == ">":
        raise DataError(path, "`>` joins the examples into one; write `examples: |`", line_of(node))
    for line, example in enumerate(map(str.strip, block.split("\n")), line_of(node) + (node.style == "|")):
        if example.startswith("-"):
            yield line, example[1:]
        elif example and not example.startswith("#"):
            raise DataError(path, f"the example {example[:40]!r} must start with `- `", line)


def _fields(path: Path, node: Any, what: str) -> dict[str, Any]:
    fields = {}
    for key, value in _expect(path, node, yaml.MappingNode, what):
        name = _expect(path, key, yaml.ScalarNode, "a name")
        if name in fields:
            raise DataError(path, f"repeats `{name}:`; start each intent with `- intent:`", line_of(key))
        fields[name] = value
    return fields


def _expect(path: Path, node: Any, kind: Any, what: str) -> Any:
    if node.id != kind.id:
        raise DataError(path, f"is not laid out as Rasa's NLU data; write {what} here", line_of(node))
    return node.value
