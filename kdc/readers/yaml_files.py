"""YAML, within limits on its nesting and on what its aliases repeat."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from kdc.errors import DataError
from kdc.limits import MAX_ALIASED, MAX_NESTING, TOO_DEEP

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


@dataclass
class _Extent:
    """What a node comes to with its aliases written out."""

    anchor: str | None = None
    size: int = 1  # Nodes and characters.
    depth: int = 0


def documents(path: Path, content: str) -> list[Any]:
    """The root node of each document. Content that passes is also safe to give to `yaml.safe_load`."""
    try:
        _check_limits(path, yaml.parse(content, _LOADER), max(MAX_ALIASED, len(content)))
        return list(yaml.compose_all(content, _LOADER))
    except yaml.MarkedYAMLError as error:
        problem = f"is not valid YAML ({error.problem}); check its quotes, and indent with spaces"
        raise DataError(path, problem, error.problem_mark.line + 1 if error.problem_mark else None) from None
    except yaml.reader.ReaderError as error:
        raise DataError(path, f"is not valid YAML ({error.reason}); remove that character") from None


def line_of(node: Any) -> int:
    return node.start_mark.line + 1


def _check_limits(path: Path, events: Iterable[Any], most_aliased: int) -> None:
    stack, aliased = [_Extent()], 0
    anchors: dict[str | None, _Extent] = {}
    for event in events:
        if isinstance(event, yaml.CollectionStartEvent):
            stack.append(_Extent(event.anchor))
            anchors[event.anchor] = _Extent(size=most_aliased + 1)  # An alias inside it would never end.
            node = _Extent(size=0)
        elif isinstance(event, yaml.CollectionEndEvent):
            node = stack.pop()
            node.depth += 1
            anchors[node.anchor] = node
        elif isinstance(event, yaml.ScalarEvent):
            node = anchors[event.anchor] = _Extent(size=1 + len(event.value))
        elif isinstance(event, yaml.AliasEvent):
            node = anchors.get(event.anchor, _Extent())
            aliased += node.size
        else:
            continue
        stack[-1].size += node.size
        stack[-1].depth = max(stack[-1].depth, node.depth)
        if len(stack) - 1 + node.depth > MAX_NESTING:
            raise DataError(path, TOO_DEEP, line_of(event))
        if aliased > most_aliased:
            problem = f"has aliases that repeat more than the limit of {most_aliased:,} characters"
            raise DataError(path, f"{problem}; use fewer of them", line_of(event))
