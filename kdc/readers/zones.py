"""Time zones as they are written after a clock time. The zone of this computer plays no part.

A zone is an offset such as `+01:00` or `UTC+1`, where `+` is ahead of UTC; a name such as `Europe/Berlin`, or
North America's `ET`, `CT`, `MT` and `PT`; or a common abbreviation such as `CET`, `BST` (British) or `PDT`.
One that is unknown, or has several common meanings as `CST` and `IST` do, is refused.
"""

import re
from datetime import timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from kdc.errors import KdcError

# Hours ahead of UTC. CST, IST, AST and the like are left out, as each stands for several zones in wide use.
_ABBREVIATIONS = {
    name: timezone(timedelta(hours=hours))
    for hours, names in {
        -10: "HST", -9: "AKST", -8: "PST AKDT", -7: "MST PDT", -6: "MDT", -5: "EST CDT", -4: "EDT",
        -3.5: "NST", -3: "ADT BRT ART", -2.5: "NDT", 0: "Z UT UTC GMT WET", 1: "CET MEZ BST WEST WAT",
        2: "CEST MESZ EET SAST CAT", 3: "EEST MSK EAT", 5: "PKT", 7: "WIB ICT", 8: "HKT SGT AWST",
        9: "JST KST", 9.5: "ACST", 10: "AEST", 10.5: "ACDT", 11: "AEDT", 12: "NZST", 13: "NZDT",
    }.items()
    for name in names.split()
}  # fmt: skip
_REGIONS = {
    "ET": "America/New_York",
    "CT": "America/Chicago",
    "MT": "America/Denver",
    "PT": "America/Los_Angeles",
}
# What follows an offset only names it: `(Central European Time)`, `[Europe/Paris]` or `CET`.
_OFFSET = re.compile(
    r"(?<!\S)\(?(?:(?i:GMT|UTC?) ?)?([+\u2212-])(\d\d?)(?::?([0-5]\d))?(?![\w:-])\)?"
    r"(?: ?(?:\(.*\)|\[.*\]|[A-Z]{2,5}$))?"
)
_NAME = re.compile(
    rf"(?<!\S)[(\[]?([A-Za-z]+(?:/[\w+-]+)+|[A-Z]{{1,5}}|(?i:{'|'.join(_ABBREVIATIONS)}))[)\]]?(?!\S)"
)


def split(after_clock: str) -> tuple[str, tzinfo | None]:
    """The text without its zone, and the zone. `GMT+1` is an hour ahead, as everywhere but in POSIX."""
    if found := _OFFSET.search(after_clock):
        offset = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
        return after_clock.replace(found[0], " "), timezone(offset if found[1] == "+" else -offset)
    if found := _NAME.search(after_clock):
        return after_clock.replace(found[0], " "), _named(found[1])
    return after_clock, None


def _named(name: str) -> tzinfo:
    try:
        if "/" in name or name in _REGIONS:
            return ZoneInfo(_REGIONS.get(name, name))
        return _ABBREVIATIONS[name.upper()]
    except KeyError:
        problem = f"the time zone {name!r} is ambiguous or unknown"
        raise KdcError(
            f"{problem}; write its offset, such as +05:30, or a name such as Asia/Kolkata"
        ) from None
