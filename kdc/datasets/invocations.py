"""Labelled requests from log lines that name their skill, as in section 3.1 of Kim and Kim (2018)."""

import logging
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from itertools import product

from kdc.errors import KdcError
from kdc.records import Utterance, one_line

log = logging.getLogger(__name__)

_WORD = re.compile(r'[^\s_.,;:!?…"“”()–—-]+')
_WAKE = re.compile(r"((hey|ok|okay)\W+(alexa|google|siri)\b|alexa\b)?[\s,.:!]*(please\b[\s,]*)?", re.I)
_VERBS = {"ask", "tell", "open", "launch", "start", "run", "use"}
_JOINERS = {"to", "for", "about", "and", "that"}
_PREPOSITIONS = {"from", "with", "using"}
# Words that begin a request with no joiner. After any other, the name may go on: it may be another skill's.
_OPENERS = {"what", "what's", "when", "where", "where's", "who", "who's", "why", "which", "how", "how's"}
_OPENERS |= {"if", "whether", "is", "are", "do", "does", "can", "will", "i", "i'm", "my"}

Words = tuple[str, ...]


def extract_invocations(lines: Iterable[Utterance | str], skills: Iterable[str]) -> list[Utterance]:
    """Turn "Alexa, ask Zoo Keeper to play a lion sound" into "play a lion sound", labelled "Zoo Keeper".

    The label is the name as `skills` spells it, and a row's other fields are kept. Lines that do not both
    name a skill and make a request are left out, and their number is logged.
    """
    names = _Names(skills)
    pairs, missed = [], []
    for line in lines:
        row = Utterance(line) if isinstance(line, str) else line
        text = one_line(row.text)
        if found := names.split(text):
            pairs.append(replace(row, text=found[0], label=found[1]))
        elif text:
            missed.append(text)
    if missed:
        log.warning(
            f"Left out {len(missed):,} of {len(missed) + len(pairs):,} lines, which make no request to a "
            f"listed skill. The first is {missed[0][:100]!r}."
        )
    return pairs


class _Names:
    """Skills by the words that name them, so that the work for a line does not grow with their number."""

    def __init__(self, skills: Iterable[str]) -> None:
        listed: dict[Words, str] = {}
        for skill in map(one_line, skills):
            if (name := _words(skill)) and listed.setdefault(name, skill) != skill:
                raise KdcError(f"The skills {listed[name]!r} and {skill!r} read the same. List only one.")
        if not listed:
            raise KdcError("No skill names were given. List each name as users say it.")
        around = product([(), ("the",), ("my",)], listed.items(), [(), ("skill",)])
        self.skills = {before + name + after: skill for before, (name, skill), after in around} | listed
        self.sizes = sorted({len(name) for name in self.skills}, reverse=True)

    def split(self, line: str) -> tuple[str, str] | None:
        """The request and the skill. A name at the start of the line wins over one at its end."""
        line = _WAKE.sub("", line, count=1)
        spans, words = [word.span() for word in _WORD.finditer(line)], _words(line)
        if words and words[0] in _VERBS and (name := self._longest(words[1 : 1 + n] for n in self.sizes)):
            after = 1 + len(name)
            if after + 1 < len(words) and words[after] in _JOINERS:
                return line[spans[after][1] :].lstrip(" ,:"), self.skills[name]
            if after + 1 < len(words) and words[after] in _OPENERS:
                return line[spans[after][0] :], self.skills[name]
        if name := self._longest(words[-n:] for n in self.sizes):
            before = len(words) - len(name) - 1
            if before > 0 and words[before] in _PREPOSITIONS:
                return line[: spans[before][0]].rstrip(" ,"), self.skills[name]
        return None

    def _longest(self, phrases: Iterable[Words]) -> Words:
        return next((phrase for phrase in phrases if phrase in self.skills), ())


def _words(text: str) -> Words:
    folded = (unicodedata.normalize("NFKC", word).casefold() for word in _WORD.findall(text))
    return tuple(word.replace("’", "'") for word in folded)
