"""Dates and times as people and programs write them.

- ISO 8601, as in `2026-03-01T10:00:00+01:00` or `20260301100000`.
- With the month's name in a western European language, as in `March 1, 2026 10am` or `1. März 2026`.
- In numbers, as in `01.03.2026 10:00`, `13/03/26` or `2026/03/01`.
- Counted from 1970 in seconds or in milli-, micro- or nanoseconds, or in a `date` column in days, as
  spreadsheets do.
- A time of day, as in `18:00` or `6:00 PM`, and beside a date also `18.00` or `1800`. Without a date, it
  falls on 2000-01-01.

The dates of a file together show their order: `04/03/2026` is in March if another is `13/03/2026`. If none
settles it, dates with dots have the day first, and others are refused. A two-digit year comes last unless the
dates show otherwise, but `26-03-01` alone is refused. Lines that arrive live on stdin go only by the dates
before them.
"""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import cache, lru_cache
from itertools import chain
from typing import Any

from kdc.errors import KdcError
from kdc.readers import zones
from kdc.readers.cells import scalar
from kdc.records import one_line

NO_DAY = datetime(2000, 1, 1)  # Of a time that has none.
_SPREADSHEET_ZERO = datetime(1899, 12, 30)
# The days on which kdc, spreadsheets and data frames put a time of day.
_NO_DAYS = {NO_DAY.date(), _SPREADSHEET_ZERO.date(), date(1899, 12, 31), date(1900, 1, 1), date(1970, 1, 1)}
_EPOCH = re.compile(r"\d{9,}(\.\d*)?")
# 20260301, 202603011000 or 20260301100000. Counted from 1970, they would lie before 1977 or after 2500.
_COMPACT = re.compile(r"((?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d)(\d{4}|\d{6}(?:\.\d+)?)?")
# 01/03/2026, 1-3-26, 1. 3. 2026, or without a year 01/03 and 01.03.
_NUMERIC_DATE = re.compile(
    r"""(?<![\w:./+-]) (?<!\d\.\ ) (\d\d?) ([-/.]) \ ? (\d\d?)
    (?: \2 \ ? (\d{4}|\d\d) \.? | \. | (?<!\.\d) (?<!\.\d\d) ) (?![\d:./-])""",
    re.VERBOSE,
)
_PLAIN = re.compile(r"(\d{4}-\d\d-\d\d(?!\S))? ?(?:(\d\d?)((?::\d\d){1,2}))?")
_CLOCK = re.compile(r"\d(?:(?::\d\d?){1,2}(?:[.,]\d+)?(?: ?[ap]\.?m\b\.?)?| ?[ap]\.?m\b\.?)", re.IGNORECASE)
_CLOCK_WITHOUT_COLONS = re.compile(r"(?!0\.)(\d\d?)[.h]?(\d\d)(?:\.?(\d\d))?")  # 0.45 may be part of a day.
# Beside the English ones, those of German, Dutch, French, Spanish, Italian, Portuguese and Scandinavian.
_MONTHS = (
    "jän januar janv janvier ene gen",
    "februar févr février fev",
    "mär märz mrz mrt mars",
    "avr avril abr",
    "mai mei mag maj",
    "juni juin giu",
    "juli juil juillet lug",
    "août ago",
    "set septembre",
    "okt oktober octobre ott out",
    "novembre",
    "dez dezember déc décembre dic des",
)


class Calendar:
    """Reads the times of one file, whose dates together show whether the day or the month comes first.

    `ahead` gives the texts of the times still to come. It is called at the first date that needs them.
    """

    def __init__(self, ahead: Callable[[], Iterable[str]] = tuple) -> None:
        self._ahead = ahead
        self._orders = {"dmy", "mdy", "ymd"}
        self._previous: re.Match[str] | None = None
        self._day = ""

    def read(self, time: Any, day: Any = None) -> datetime | None:
        """A time from its cell and that of the date. A sheet may give the date only where it changes."""
        day = "" if day is None else _text(day)
        self._day = day or self._day
        if not self._day:
            return self.moment(time)
        if not (cell := _text(time)):
            return self._date(day)
        if clock := _CLOCK_WITHOUT_COLONS.fullmatch(cell):
            cell = _with_colons(clock)
        found = self.moment(cell)
        if found and found.date() in _NO_DAYS and (start := self._date(self._day)):
            return datetime.combine(start, found.timetz())
        return found

    def _date(self, cell: str) -> datetime | None:
        if re.fullmatch(r"\d{5}(\.\d+)?", cell):  # Days, as a spreadsheet counts them.
            return _SPREADSHEET_ZERO + timedelta(seconds=round(float(cell) * 86400))
        return self.moment(cell)

    def moment(self, value: Any) -> datetime | None:
        """A time in any usual spelling, or counted from 1970."""
        if isinstance(value, datetime):
            return value
        if not (cell := _text(value)):
            return None
        try:
            if compact := _COMPACT.fullmatch(cell):
                return datetime.fromisoformat(f"{compact[1]}T{compact[2] or '00'}")
            if isinstance(value, int | float) or _EPOCH.fullmatch(cell):
                return _since_1970(float(cell))
            try:
                return datetime.fromisoformat(cell)
            except ValueError:
                return self._spelled(cell)
        except KdcError:
            raise
        except (ValueError, ArithmeticError, OSError):
            raise KdcError(f"cannot read the time {cell[:40]!r}; write it as 2026-03-01T10:00:00") from None

    def _spelled(self, cell: str) -> datetime:
        if len(cell) > 200:
            raise ValueError("too long for a time")
        if re.fullmatch(r"[+-]?\d*[.,]?\d+(?:[Ee][+-]?\d+)?", cell):
            remedy = "write it as 2026-03-01T10:00:00, or give a spreadsheet's column a date format"
            raise KdcError(f"cannot read the time {cell!r}, which is a bare number; {remedy}")
        if found := _NUMERIC_DATE.search(cell):
            cell = f"{self._numeric(found)} {cell.replace(found[0], '', 1).strip(' ,')}"
        cell = re.sub(r"(?<= )(\d\d?)\.(\d\d)(?:\.(\d\d))?$", _with_colons, cell).strip()
        if plain := _PLAIN.fullmatch(cell):  # Far quicker than dateutil.
            return datetime.fromisoformat(f"{plain[1] or NO_DAY.date()} {plain[2] or 0:0>2}{plain[3] or ''}")
        return _parsed(cell)

    def _numeric(self, found: re.Match[str]) -> date:
        if self._previous is None:
            for each in chain([found], filter(None, map(_NUMERIC_DATE.search, self._ahead()))):
                self._rule_out(each)
                if len(self._orders) == 1:
                    break
            self._previous = found
        self._rule_out(found)
        days = {order: day for order, day in _readings(*found.groups()).items() if order in self._orders}
        if not days:
            problem = "does not exist, or orders its day and month unlike the other dates"
            raise KdcError(f"the date {found[0]!r} {problem}; write it as 2026-03-01")
        if found[2] == "." and "dmy" in days:  # Wherever dates have dots, the day comes first.
            return days["dmy"]
        if found[2] == "/" and len(days) > 1:
            days.pop("ymd", None)
        if len(set(days.values())) > 1:
            raise _ambiguous(found[0], "the year, the day" if "ymd" in days else "the day")
        return days.popitem()[1]

    def _rule_out(self, found: re.Match[str]) -> None:
        """An order goes if a date does not fit it, or if its year alone changes from one date to the next."""
        orders = self._orders.intersection(_readings(*found.groups()))
        if self._previous and self._previous[3] == found[3]:
            changed = self._previous[1] != found[1], self._previous[4] != found[4]
            if changed == (True, False):
                orders = orders - {"ymd"} or orders
            elif changed == (False, True):
                orders = orders & {"ymd"} or orders
        self._orders, self._previous = orders or self._orders, found


def moment(value: Any) -> datetime | None:
    """A time that stands alone."""
    return Calendar().moment(value)


def _text(value: Any) -> str:
    if value is None or type(value) is str:
        return one_line(value or "")
    if isinstance(value, list | dict):
        raise KdcError("a time must be text or a number, such as 2026-03-01T10:00:00")
    return str(NO_DAY + value if isinstance(value, timedelta) else scalar(value) or "")


def _since_1970(count: float) -> datetime:
    """Seconds, or milli-, micro- or nanoseconds where seconds would lie after the year 5000."""
    per_second = next((unit for unit in (1, 1e3, 1e6) if count / unit <= 1e11), 1e9)
    return datetime.fromtimestamp(count / per_second, UTC)


def _with_colons(clock: re.Match[str]) -> str:
    return ":".join(clock.groups("00"))


@lru_cache(maxsize=2**10)
def _readings(first: str, _: str, second: str, third: str | None) -> dict[str, date]:
    """The day that a date's numbers give in each order that they fit."""
    days = {}
    for order in ("dmy", "mdy", "ymd") if third and len(first) == len(third) == 2 else ("dmy", "mdy"):
        part = dict(zip(order, map(int, (first, second, third or NO_DAY.year)), strict=True))
        century = 0 if part["y"] > 99 else 1900 if part["y"] > 68 else 2000
        with suppress(ValueError):
            days[order] = date(century + part["y"], part["m"], part["d"])
    return days


def _ambiguous(cell: str, first: str) -> KdcError:
    return KdcError(f"the date {cell!r} may give {first} or the month first; write it as 2026-03-01")


@lru_cache(maxsize=2**12)
def _parsed(cell: str) -> datetime:
    zone = None
    if clock := _CLOCK.search(cell):
        rest, zone = zones.split(cell[clock.end() :])
        cell = f"{cell[: clock.end()]} {rest}"
    time = _parser().parse(cell, NO_DAY, tzinfos=_no_zone)
    if not re.match(r"\d{4}", cell) and time != _parser().parse(
        cell, NO_DAY, dayfirst=True, tzinfos=_no_zone
    ):
        raise _ambiguous(cell.strip(), "the day")
    return time.replace(tzinfo=zone)


def _no_zone(name: str | None, offset: int | None) -> None:
    """dateutil would take a name for this computer's zone or drop it, and turn the sign of `GMT+1` round."""
    if name or offset is not None:
        raise ValueError("a zone in an unknown form")


@cache
def _parser() -> Any:
    from dateutil.parser import parser, parserinfo  # It is slow to import.

    months = [(*english, *others.split()) for english, others in zip(parserinfo.MONTHS, _MONTHS, strict=True)]
    return parser(type("Names", (parserinfo,), {"MONTHS": months})())
