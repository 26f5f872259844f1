"""Values as tables hold them: numbers where text was meant, and lists spelled out as text.

A list is JSON, or a list, tuple, set or array as Python prints it, or items on separate lines. Enabled names
and `labels` may also stand between `,`, `;` or `|`. A whole number that is spelled `7.0` is `7` as a label,
an enabled name or a group.
"""

import ast
import re
from contextlib import suppress
from datetime import date
from decimal import Decimal
from typing import Any

import orjson

from kdc.errors import KdcError
from kdc.limits import TOO_DEEP
from kdc.readers.json_files import is_too_deep

_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""")
_VALUE = rf"{_QUOTED.pattern}|(?:-?[0-9]++(?:\.[0-9]*+)?|\.\.\.)(?![^\s,\])}}])"
_ITEM = re.compile(rf"(?:np|numpy)\.\w+\(({_VALUE})\)|u?({_VALUE})")
_ITEMS = rf"\s*+(?:(?:{_ITEM.pattern})[\s,]*+)*+"
# ['a' 'b'], ('a',), {'a'} or array(['a'], dtype=object), and R's c("a").
_PRINTED_LIST = re.compile(
    rf"(?:(?:array|frozenset)\(|c|set|frozenset)?[\[({{](?P<items>{_ITEMS})[\])}}](?:,\s*dtype=[^()]*)?\)?"
)
_BRACKETED = re.compile(r"\[(.*)\]|\(([^()]*)\)|\{([^{}]*)\}", re.DOTALL)


def scalar(value: Any) -> Any:
    """A number, truth value or date as text. NaN is how data frames say that there is nothing."""
    if value is None or type(value) is str:
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return None if value != value else str(int(value) if value.is_integer() else value)
    if isinstance(value, Decimal):
        return str(int(value) if value.is_finite() and value == int(value) else value)
    return str(value) if isinstance(value, int | date) else value


def items(value: Any, separators: str) -> Any:
    """A list. In a cell, it is JSON, a collection as a program prints it, or items between separators."""
    if type(value) is list:
        return value
    cell = scalar(value)
    if not isinstance(cell, str):
        return () if cell is None else cell
    cell = cell.strip()
    if cell.endswith(("]", ")", "}")):
        if (listed := _listed(cell)) is not None:
            return listed
        if "," in separators and (inside := _BRACKETED.fullmatch(cell)):  # [a, b], or PostgreSQL's {a,b}.
            cell = "".join(inside.groups(""))
    if "," in separators and ("'" in cell or '"' in cell):
        parts = re.findall(rf"\s*+(?:({_QUOTED.pattern})\s*+(?![^{separators}])|([^{separators}]+))", cell)
        return [bare or _unquoted(quoted) for quoted, bare in parts]
    return re.split(f"[{separators}]", cell) if cell else ()


def _listed(cell: str) -> list[Any] | None:
    if cell.startswith("["):
        with suppress(orjson.JSONDecodeError):
            if is_too_deep(cell, listed := orjson.loads(cell)):
                raise KdcError(TOO_DEEP)
            return listed
    if not (printed := _PRINTED_LIST.fullmatch(cell)):
        return None
    values = [wrapped or bare for wrapped, bare in _ITEM.findall(printed["items"])]
    if "..." in values[1:]:
        raise KdcError("has a list that was printed with `...` for some of its items; write the list as JSON")
    return [_unquoted(value) if value[0] in "'\"" else value for value in values]


def _unquoted(item: str) -> str:
    try:
        return ast.literal_eval(item) if "\\" in item else item[1:-1]
    except SyntaxError:
        raise KdcError(f"cannot read the list item {item[:40]!r}; write the list as JSON") from None
