"""IRC logs, and the reply annotations of Kummerfeld et al. (2019). Line n is message n, whatever it holds.

    === ann has joined
    [12:59] <ann> my disk is full
    [01:00]  * bo looks
    [01:00] -bot:#help- try du

A line that is not speech, an action or a notice has the role `system` and no speaker. Stamps may have
seconds, AM or PM, a date, and a zone. The default forms of irssi, WeeChat and HexChat are read too. So is
`[2026-03-01 10:00] ann: hi`, where the stamp has brackets or a year and the name has up to three words.
HexChat writes events as it does actions, so only English ones are told apart. Colours are removed.

Times never go back: a clock that does has come round, at 23:59, 12:59 or 11:59. The day comes from the
stamps, from the lines with which irssi and HexChat open a log or a day, or from a `YYYY-MM-DD` or `YYYYMMDD`
in the file's name.

A folder holds a log in each file. `NAME.annotation.txt`, beside `NAME.ascii.txt`, has a link a line, as
`parent child -`. A message that is the child in no link has unknown parents.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import tee
from pathlib import Path

from kdc.errors import DataError, KdcError
from kdc.readers import text, zones
from kdc.readers.rows import fault, note
from kdc.readers.times import NO_DAY, Calendar
from kdc.records import Conversation, Message

_MONTH = r"[^\W\d]{3,9}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_DATE = rf"""(?: \d{{1,4}} [-/.] \d\d? (?: [-/.] \d{{1,4}} | \. )? | \d{{8}}
    | \d{{4}} [-/\ ] {_MONTH} [-/\ ] \d\d?
    | {_DAY} [-/\ ] {_MONTH} (?: [-/] \d\d(?:\d\d)? | ,?\ \d{{4}} )?
    | {_MONTH} \ + {_DAY} (?: ,?\ \d{{4}} )? )"""
_STAMP = re.compile(
    rf"""\s*[\[(]?
    (?: (?: (?i:mon|tue|wed|thu|fri|sat|sun) [a-z]{{0,6}} ,?\ )?
        (?P<date>{_DATE}) (?: [T_] | (?<=/\d{{4}}): | ,?\ + (?:at\ |-\ )? | \]\ ?\[ ) )?
    (?P<hour>[01]?\d|2[0-3]) : (?P<minute>[0-5]\d) (?: : (?P<second>[0-5]\d) (?:[.,]\d+)? )?
    (?: \s? (?P<half>[AaPp]) (?: [Mm]\b | \.[Mm]\. ) )?
    (?P<zone> Z | \ ? (?:GMT|UTC)? [+-]\d\d?(?::?\d\d)? (?![\w-]) | \ [A-Z]{{2,5}} (?= [\])\t] | \ [<\d] ) )?
    (?: ,?\ (?P<later> \d{{4}} | {_DATE} ) (?= [\])\t] | \ < ) )? [\])]?""",
    re.VERBOSE,
)
_YEAR = re.compile(r"\d{4}|[-/.]\w+[-/.]\d")
_SYSTEM = re.compile(r"\s*(?:===|\*\*\*+|-!-|---?|-->|<--|=!=)(?:\s|$)(.*)")
# HexChat starts events as it does actions, with a star and a tab, so only their words tell them apart.
_EVENT = re.compile(
    r""" \ ? \* \t (
    (?: Now\ talking\ on\  | Topic\ for\  | Channel\ [#&] | Users\ on\  | Disconnected\ \(
      | You\ (?:are\ now|have)\b
      | \S+\ (?: \(\S+@\S+\)\ has\ (?:joined|left) | has\ quit\ \( | is\ now\ known\ as\ \S+$
          | has\ kicked\ \S+\ from\ [#&] | has\ changed\ the\ topic\ to:
          | (?:sets|gives|removes)\ (?:modes?|channel|voice|user\ limit|(?:ban|quiet|exempt|invite)\ \w+)\b )
    ) .* )""",
    re.VERBOSE,
)
# The lines with which irssi and HexChat open a log or a day. Their stamps lack the date, or its year.
_NEW_DAY = re.compile(
    r"(?:--- (?:Log opened|Day changed)|\*{4} BEGIN LOGGING AT) \S+ (\S+) +(\d\d?) (?:[\d:]{8} )?(\d{4})\s*$"
)
_SPEECH = (
    re.compile(r"\s*<[ @+%~&]?([^<>]{1,100}?)(?::[@+]?[#&][^<> ]*)?>(.*)"),  # irssi may add the channel.
    re.compile(r"\s*\*\s+(\S+)(.*)"),  # An action.
    re.compile(r"\s*-([^\s:(/]{1,100})(?:[:(/]\S*)?-(\s.*|$)"),  # A notice.
    re.compile(r"\s*\(([^\s/]{1,100})/#\S+\)(.*)"),  # Said to the channel's operators.
    re.compile(r"\t[@+%~&]?([^\s]+)\t(.*)"),  # WeeChat's columns.
)
_NAME_AND_COLON = re.compile(r"\s+(?:- )?([^\s:]{1,100}(?: [^\s:]{1,100}){0,2}):(\s.*|$)")
_COLOURS = re.compile(r"\x03(?:\d\d?(?:,\d\d?)?)?|[\x02\x0f\x11\x16\x1d\x1e\x1f]|\x1b\[[\d;]*m")
_NAME = re.compile(r"(\.ascii|\.raw)?(\.txt|\.log|\.weechatlog)?(\.gz)?$", re.IGNORECASE)


class _Clock:
    """Turns the stamps of a log into times that never go back."""

    def __init__(self, name: str, calendar: Calendar) -> None:
        self.calendar, self.midnight, self.date = calendar, NO_DAY, ""
        self.day = NO_DAY  # What `date` was read as.
        if day := re.search(r"\d{4}[-.]\d\d[-.]\d\d|(?<!\d)(?:19|20)\d{6}(?!\d)", name):
            with suppress(KdcError):
                self.turn_to(day[0])
        self.now: datetime | None = None
        self.hours = 12  # On its dial, until a stamp shows that there are 24.

    def read(self, stamp: re.Match[str]) -> None:
        hour = int(stamp["hour"])
        if stamp["half"]:
            hour = hour % 12 + (12 if stamp["half"] in "Pp" else 0)
        if stamp["half"] or hour > 12:
            self.hours = 24
        if date := _date(stamp):
            self.turn_to(date)
        shown = timedelta(hours=hour, minutes=int(stamp["minute"]), seconds=int(stamp["second"] or 0))
        if stamp["zone"] and (zone := zones.split(stamp["zone"])[1]):
            shown -= zone.utcoffset(self.midnight + shown) or timedelta()
        time = self.midnight + shown
        # An hour back or less is a late line or the end of summer time. More is the clock coming round.
        if not date and self.now and time < self.now - timedelta(hours=1):
            self.midnight += timedelta(hours=self.hours)
        self.now = max(self.now or datetime.min, self.midnight + shown)

    def turn_to(self, date: str) -> None:
        self.hours = 24
        if date != self.date:
            self.date, self.day = date, self._day(date)
        self.midnight = self.day

    def _day(self, date: str) -> datetime:
        last = self.midnight
        try:
            day = self.calendar.moment(date) or last
        except KdcError:
            if not (number := re.fullmatch(rf"{_MONTH} +([12]\d|3[01]|0?[1-9])(?: \d{{4}})?", date)):
                raise
            # The month is in a language that is not known, so go on to the next day with this number.
            days = (last + timedelta(days) for days in range(62))
            return next(day for day in days if day.day == int(number[1]))
        if _YEAR.search(date):
            return day
        # The month before is a late line. Any other is still to come, perhaps in the next year.
        ahead = (day.month - last.month + 1) % 12 - 1 if self.date else day.month - 1
        return day.replace(year=last.year + (last.month + ahead - 1) // 12, day=1) + timedelta(day.day - 1)


def _date(stamp: re.Match[str]) -> str:
    """The date may stand before the clock time or after it, or around it as in `Mar 01 10:00 2026`."""
    date, later = stamp["date"], stamp["later"]
    return f"{date} {later}" if date and later else date or later or ""


def _dates(lines: Iterable[str]) -> Iterator[str]:
    return (_date(stamp) for line in lines if (stamp := _STAMP.match(_plain(line))))


def is_log(path: Path, head: list[str]) -> bool:
    written = [_plain(line) for line in head if line.strip()]
    return ".ascii." in path.name or sum(map(_is_line, written)) > len(written) / 2


def _plain(line: str) -> str:
    """Without colours, and without the no-break spaces that copying from a window leaves."""
    return _COLOURS.sub("", line).replace("\xa0", " ")


def _is_line(line: str) -> bool:
    stamp = _STAMP.match(line)
    rest = line[stamp.end() :] if stamp else line
    return bool(_SYSTEM.match(rest) or _speech(rest, stamp))


def _speech(rest: str, stamp: re.Match[str] | None) -> re.Match[str] | None:
    """`ann: hi` counts only after a stamp with a year or brackets, as `10:00 alarm: on` may be a request."""
    marked = stamp and (stamp[0].endswith("]") or _YEAR.search(_date(stamp)))
    patterns = (*_SPEECH, _NAME_AND_COLON) if marked else _SPEECH
    return next(filter(None, (pattern.match(rest) for pattern in patterns)), None)


def refusing_logs(path: Path, lines: Iterable[str]) -> Iterator[str]:
    """Lines that were taken for something else, until one shows that they are a log after all."""
    for number, line in enumerate(lines, 1):
        if (stamp := _STAMP.match(line)) and _SPEECH[0].match(line[stamp.end() :]):
            problem = "is a line of an IRC log, and the first line is not; leave that out, or give a file"
            raise DataError(path, problem, number)
        yield line


def messages(path: Path, lines: Iterable[str]) -> Iterator[Message]:
    """A message a line, as it arrives. A line without a stamp takes the time of the one before."""
    lines, unknown = tee(lines, 1)[0], 0
    # Stdin may be live, so its later dates cannot be waited for.
    clock = _Clock(path.name, Calendar(lambda: () if path == text.STDIN else _dates(tee(lines)[1])))
    for number, coloured in enumerate(lines, 1):
        line = _plain(coloured)
        try:
            if stamp := _STAMP.match(line):
                clock.read(stamp)
                line = line[stamp.end() :]
            elif day := _NEW_DAY.match(line):
                clock.turn_to(" ".join(day.groups()))
            if system := _SYSTEM.match(line) or _EVENT.match(line):
                message = Message(system[1], time=clock.now, role="system")
            elif speech := _speech(line, stamp):
                message = Message(speech[2], speech[1], clock.now)
            else:
                message = Message(line, time=clock.now, role="system")
                unknown += bool(message.text)
        except DataError:
            raise
        except KdcError as error:
            raise fault(path, number, error) from None
        except (ValueError, OverflowError) as error:
            raise fault(path, number, f"has a time that does not exist ({error}); mend it") from None
        yield message
    note(path, unknown, "lines not in the form `[10:00] <nick> text`, kept as system lines")


def conversation(path: Path, lines: Iterable[str]) -> Conversation:
    """A log, with the links of NAME.annotation.txt if that lies beside it."""
    log = list(messages(path, lines))
    while log and not log[-1].text and log[-1].role:
        log.pop()
    if all(message.role for message in log):
        raise DataError(path, "has no message in the form `[10:00] <nick> text`, so it is not an IRC log")
    if annotation(path).is_file():
        for child, parents in _links(annotation(path), len(log)).items():
            log[child] = replace(log[child], parents=tuple(sorted(parents)))
    return Conversation(tuple(log), name(path))


def name(path: Path) -> str | None:
    return None if path == text.STDIN else _NAME.sub("", path.name, count=1)


def annotation(log: Path) -> Path:
    return log.with_name(f"{name(log)}.annotation.txt")


def _links(path: Path, length: int) -> dict[int, list[int]]:
    links = defaultdict(list)
    for number, line in enumerate(text.lines(path), 1):
        if not line.strip():
            continue
        pair = re.fullmatch(r"\s*(\d{1,12})\s+(\d{1,12})(?:\s+-)?\s*", line)
        if not pair:
            raise DataError(path, "is not a link; write `parent child -`, with lines counted from 0", number)
        parent, child = sorted(map(int, pair.groups()))
        if child >= length:
            problem = f"names line {child}, and the log ends at {length - 1}; pair it with its own log"
            raise DataError(path, problem, number)
        links[child].append(parent)
    return links
