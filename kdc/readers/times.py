"""Times as people and programs write them."""

import re
from datetime import UTC, datetime
from typing import Any

from kdc.errors import KdcError
from kdc.readers.cells import scalar
from kdc.records import one_line

_NUMBER = re.compile(r"\d{9,}(\.\d*)?")
# 20260301, 202603011000 or 20260301100000. Counted from 1970, they would lie before 1977 or after 2500.
_COMPACT = re.compile(r"((?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d)(\d{4}|\d{6}(?:\.\d+)?)?")


def moment(value: Any) -> datetime | None:
    """A time, from a date in any usual spelling or from seconds or milliseconds since 1970."""
    if isinstance(value, datetime):
        return value
    cell = one_line(str(scalar(value) or ""))
    if not cell:
        return None
    try:
        if compact := _COMPACT.fullmatch(cell):
            return datetime.fromisoformat(f"{compact[1]}T{compact[2] or '00'}")
        if isinstance(value, int | float) or _NUMBER.fullmatch(cell):
            seconds = float(cell)
            return datetime.fromtimestamp(seconds / 1000 if seconds > 1e11 else seconds, UTC)
        try:
            return datetime.fromisoformat(cell)
        except ValueError:
            return _spelled_moment(cell)
    except KdcError:
        raise
    except (ValueError, OverflowError, OSError):
        raise KdcError(f"cannot read the time {cell[:40]!r}; write it as 2026-03-01T10:00:00") from None


def _spelled_moment(cell: str) -> datetime:
    from dateutil.parser import parse

    if re.fullmatch(r"[\d.]{1,5}", cell):
        raise ValueError("a bare number, which would pass for a day or a year")
    start, year_first = datetime(2000, 1, 1), bool(re.match(r"\d{4}", cell))
    if re.match(r"\d\d?\.\d\d?\.", cell):  # Wherever dates have dots, the day comes first.
        return parse(cell, default=start, dayfirst=True)
    time = parse(cell, default=start)
    if not year_first and time != parse(cell, default=start, dayfirst=True):
        raise KdcError(f"the time {cell!r} may give the day or the month first; write it as 2026-03-01 10:00")
    return time
