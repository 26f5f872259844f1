"""The parameters in a tool's JSON Schema.

They are its properties, outer ones first. Nested ones are found through `properties`, `items`, `anyOf`,
`oneOf`, `allOf` and each `$ref` within the schema. Types are not checked, and no `$ref` or URL is fetched. A
schema may be missing, but a malformed one is an error.
"""

import reprlib
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote

from kdc.errors import KdcError
from kdc.limits import MAX_SUBSCHEMAS, MAX_TEXT

_LISTS = (list, tuple)
_OBJECTS = (dict, Mapping)  # The first is the quicker to test.
# Keywords whose schemas say more of the same value, or of its items.
_BRANCHES = ("allOf", "anyOf", "oneOf", "prefixItems", "items", "additionalProperties", "then", "else")
_LEADING_ON = frozenset(("$ref", *_BRANCHES))


def parameters(schema: Mapping[str, Any]) -> tuple[tuple[str, str], ...]:
    """Each property's name, with its description and allowed values. Outer ones come first.

    A schema that is used twice gives its properties once, and one past the limits is read up to them.
    """
    found: dict[tuple[str, str], None] = {}
    expanded = set()
    visits = characters = 0
    queue: deque[tuple[Any, Any]] = deque([(None, schema)])
    while queue and visits < MAX_SUBSCHEMAS and characters < MAX_TEXT:
        name, node = queue.popleft()
        words: list[str] = []
        try:
            for part in _subschemas(node, schema):
                words += _words(part)
                visits += 1 + len(part.get("enum") or ())
                if part.get("properties") and id(part) not in expanded:
                    expanded.add(id(part))
                    queue += _expect(part["properties"], _OBJECTS, "`properties`", "an object").items()
        except KdcError as error:
            raise error if name is None else KdcError(f"parameter {name!r}: {error}") from None
        if name is not None:
            description = " ".join(dict.fromkeys(words))[: MAX_TEXT - characters]
            characters += len(description)
            found[str(name), description] = None
    return tuple(found)


def _subschemas(node: Any, root: Any) -> Iterator[Mapping[str, Any]]:
    """A schema, and those that it refers to or branches into, once each."""
    parts, seen = [node], set()
    for part in parts:
        if part is None or type(part) is bool or id(part) in seen:
            yield {}  # It says nothing new, but counts towards the limit.
            continue
        seen.add(id(part))
        if isinstance(part, str):  # Loose catalogues have a type or a description in a schema's place.
            part = {"description": part}
        yield _expect(part, _OBJECTS, "a schema", 'an object such as {"type": "string"}')
        if not _LEADING_ON.isdisjoint(part):
            for branch in filter(None, (_target(part.get("$ref"), root), *map(part.get, _BRANCHES))):
                parts += branch if isinstance(branch, _LISTS) else [branch]


def _target(reference: Any, root: Any) -> Any:
    """What a JSON Pointer into the same schema leads to. Any other reference leads nowhere."""
    if not isinstance(reference, str) or not reference.startswith("#/"):
        return None
    node = root
    for step in unquote(reference).split("/")[1:]:
        try:
            node = node[int(step) if isinstance(node, _LISTS) else step.replace("~1", "/").replace("~0", "~")]
        except (LookupError, TypeError, ValueError):
            return None
    return node


def _words(part: Mapping[str, Any]) -> list[str]:
    description = part.get("description")
    words = [description] if description and isinstance(description, str) else []
    if "enum" in part or "const" in part:
        values = [*_expect(part.get("enum") or (), _LISTS, "`enum`", "a list"), part.get("const")]
        words += [str(value) for value in values if isinstance(value, str) or type(value) in (int, float)]
    return words


def _expect(value: Any, kinds: tuple[type, ...], what: str, wanted: str) -> Any:
    if not isinstance(value, kinds):
        raise KdcError(f"{what} must be {wanted}, not {reprlib.repr(value)}; write it as JSON Schema")
    return value
