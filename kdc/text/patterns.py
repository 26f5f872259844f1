"""The RE2 patterns and the table by which requests are cleaned and cut, in a graph and in Python alike."""

import string
from collections.abc import Sequence

MARKUP = "|".join(
    [
        r"<([@#!]|https?:|mailto:)[^<>]*>",  # Slack's and Discord's mentions and links.
        r"(^|\s)@[\w.-]+",
        r"\b(?i:https?://|www\.)[!-~]+",
        r"\B(:[a-z][\w+-]+:)+\B",  # Emoji by name.
    ]
)
_SKIN_TONES = "[\U0001f3fb-\U0001f3ff]"
_PUNCTUATION, _ALPHANUMERIC = string.punctuation + " ", string.ascii_letters + string.digits
BLANK, WORDLESS = r"\s*", r"[^\pL\pN]*"
CORRECTABLE = " [a-z]{4,30}"

CONJUNCTION = r"(?i)\s(and|then|also)\s|然后|并且|以及|顺便"
SENTENCE_END = r"[.!?…;؟।]+[\s]|[。！？]+"
CLAUSE_END = r"[,:،]\s|[，、]|\s[-–—]+\s"
_UNSPACED_WORD = "[\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff]{4}"  # Thai to Burmese, Khmer, kana and Han.
STRIDE = rf"({_UNSPACED_WORD}\s*|\S{{1,24}}\s+|\S{{24}}){{6}}"  # Six words.
LONG = rf"(?s).*({STRIDE}){{3}}.*"
ENDS = (4, 8)  # Words. A request mostly stands first or last.
CUTTABLE = rf"{LONG}|.*({SENTENCE_END}|{CLAUSE_END}|\n).+"
WORDY = r"(?s).*\pL\pM*\pL.*"


def noise_patterns(signs: str) -> tuple[str, str]:
    """For an emoji, and for a text such as `a` or `?`, other than these signs."""
    emoji = "".join(sign for sign in signs if not sign.isascii())
    marks, letters = (
        "".join(rf"\x{ord(sign):02x}" for sign in f"\n{group}" if sign.lower() not in signs)
        for group in (_PUNCTUATION, _ALPHANUMERIC)
    )
    return rf"[^\P{{So}}{emoji}]|{_SKIN_TONES}", f"^[{marks}]*[{letters}]?[{marks}]*$"


def near_words(words: Sequence[str]) -> dict[str, int]:
    """For each word, also less any one letter, the place of the first word that gives it."""
    near: dict[str, int] = {}
    for rank, word in enumerate(words):
        for key in (word, *(word[:at] + word[at + 1 :] for at in range(1, len(word)) if len(word) > 4)):
            near.setdefault(key, rank)
    return near
