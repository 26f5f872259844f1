"""Labelled requests from log lines that name their skill, as in section 3.1 of Kim and Kim (2018).

A line has one of three patterns, which are English. Names may be in any script.

- A verb, a skill, a joiner and the request: "Alexa, ask Zoo Keeper to play a lion sound". The verbs are
  `ask`, `tell`, `open`, `launch`, `start`, `run` and `use`, and the joiners `to`, `for`, `about`, `and` and
  `that`.
- The same without a joiner: "ask Zoo Keeper what lions eat". The request must follow a comma or colon, stand
  in quotes, or begin with a word such as `what`, `if`, `I` or `play`.
- The request, then `from`, `with` or `using`, and the skill: "play a lion sound from the Zoo Keeper skill".

A line may begin with `Alexa`, `Hey Siri` or `OK Google`, and with `please`. A name may have `the` or `my`
before it and `skill` after it. Quotes around a whole line, request or name are dropped.

Case and the punctuation between words are ignored, so `sky a` names `sky_a`, and two listed names that differ
only in these are refused. If no name has the line's words, its letters count, so `US Parks` names
`u. s. parks`. The longest name wins, and one at the start of a line wins over one at its end. The work for a
line does not grow with the number of skills.
"""

import logging
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace

from kdc.errors import KdcError
from kdc.records import Utterance, one_line

log = logging.getLogger(__name__)

_LETTERS = r"""[^\s_.,;:!?…"“”„«»'‘’()–—-]+"""
_WORD = re.compile(rf"{_LETTERS}(?:['’]{_LETTERS})*")
_OPENING, _CLOSING = "\"“„«'‘", "\"”“»'’"
_QUOTED = re.compile(rf"[{_OPENING}](.*)[{_CLOSING}][.,]?")
_INNER_QUOTE = re.compile(rf"(?<!\S)[{_OPENING}]|(?P<closing>[{_CLOSING}])(?!\w)")
# What stands between a name and its request. Any mark there shows that the name has ended.
_GAP = re.compile(rf"\.?[{_CLOSING}]?(?P<mark>\s*[,:;–—]|\s+-\s|\s+(?=[{_OPENING}]))?\s*")
_WAKE = re.compile(r"((hey|ok|okay)\W+(alexa|google|siri)\b|alexa\b)?[\s,.:!]*(please\b[\s,]*)?", re.I)
_VERBS = {"ask", "tell", "open", "launch", "start", "run", "use"}
_JOINERS = {"to", "for", "about", "and", "that"}
_PREPOSITIONS = {"from", "with", "using"}
# Words that begin a request with no joiner. After any other, the name may go on: it may be another skill's.
_OPENERS = {"what", "what's", "when", "where", "where's", "who", "who's", "why", "which", "how", "how's"}
_OPENERS |= {"if", "whether", "is", "are", "do", "does", "can", "will", "i", "i'm", "my"}
_OPENERS |= {"could", "would", "should", "did", "was", "has", "have", "i'd", "i've", "please", "let's"}
_OPENERS |= {"tell", "give", "show", "play", "read", "get", "find", "set", "turn", "add", "remove", "send"}
_OPENERS |= {"make", "start", "stop", "cancel", "remind", "say", "explain", "put", "take", "teach", "create"}
_SPELLED = 8  # How many more words a name may have where it is spelled out, as in "B. B. C. News".

Words = tuple[str, ...]


def extract_invocations(lines: Iterable[Utterance | str], skills: Iterable[str]) -> list[Utterance]:
    """Turn "Alexa, ask Zoo Keeper to play a lion sound" into "play a lion sound", labelled "Zoo Keeper".

    The label is the name as `skills` spells it, so spell it there as enabled sets do. A row's other fields
    are kept. Lines that do not both name a skill and make a request are left out, and their number is logged.
    """
    names = _Names(skills)
    pairs, missed = [], []
    for line in lines:
        row = Utterance(line) if isinstance(line, str) else line
        text = one_line(row.text)
        if found := names.split(_unquoted(text)):
            pairs.append(replace(row, text=_unquoted(found[0]), label=found[1]))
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
        for skill in map(_unquoted, map(one_line, skills)):
            if (name := _words(skill)) and listed.setdefault(name, skill) != skill:
                raise KdcError(f"The skills {listed[name]!r} and {skill!r} read the same. List only one.")
        if not listed:
            raise KdcError("No skill names were given. List each name as users say it.")
        # Failing the words as listed, their letters: "US Parks" names "u. s. parks".
        self.skills = {("".join(name),): skill for name, skill in listed.items()} | listed
        self.most_words = max(map(len, listed)) + _SPELLED

    def split(self, line: str) -> tuple[str, str] | None:
        """The request and the skill. A name at the start of the line wins over one at its end."""
        line = _unquoted(_WAKE.sub("", line, count=1))
        spans, words = [word.span() for word in _WORD.finditer(line)], _words(line)
        sizes = range(min(len(words) - 1, self.most_words), 0, -1)
        if words and words[0] in _VERBS and (found := self._longest(words[1 : 1 + n] for n in sizes)):
            after, skill = 1 + found[0], found[1]
            gap = _GAP.match(line, spans[after - 1][1])
            if gap and after < len(words):
                quoted = line[gap.end()] in _OPENING
                if words[after] in _JOINERS and not quoted:
                    if after + 1 < len(words):
                        return line[spans[after][1] :].lstrip(" ,:"), skill
                elif gap["mark"] and words[after:] != ("please",):
                    return line[gap.end() :], skill
                elif after + 1 < len(words) and words[after] in _OPENERS:
                    return line[spans[after][0] :], skill
        if found := self._longest(words[-n:] for n in sizes):
            before = len(words) - found[0] - 1
            if before > 0 and words[before] in _PREPOSITIONS:
                return line[: spans[before][0]].rstrip(" ,"), found[1]
        return None

    def _longest(self, phrases: Iterable[Words]) -> tuple[int, str] | None:
        """The number of words in the first phrase that names a skill, and that skill."""
        for phrase in phrases:
            start, end = phrase[0] in ("the", "my"), len(phrase) - (phrase[-1] == "skill")
            for name in phrase, phrase[:end], phrase[start:], phrase[start:end]:
                if skill := self.skills.get(name) or self.skills.get(("".join(name),)):
                    return len(phrase), skill
        return None


def _unquoted(text: str) -> str:
    """Without the quotes around the whole of it. Those of `"Roar" or "Purr"` stay."""
    if not (quoted := _QUOTED.fullmatch(text)):
        return text
    inside = quoted[1].replace('""', '"')  # CSV doubles them.
    inner = _INNER_QUOTE.search(inside)
    if inner and inner["closing"] == _CLOSING[_OPENING.index(text[0])]:
        return text
    return inside.strip()


def _words(text: str) -> Words:
    folded = (unicodedata.normalize("NFKC", word).casefold() for word in _WORD.findall(text))
    return tuple(word.replace("’", "'") for word in folded)
