"""How characters are folded, and which of them part words."""

import unicodedata
from functools import cache

# Text never holds a control character, so no word can be taken for one of these pieces.
RESERVED = ("\x01pad", "\x01unknown", "\x01end")
PADDING, UNKNOWN, END = range(len(RESERVED))
BYTES_A_PIECE = 16  # That are read of a text, for each piece of the limit.
MAX_WORD = 64  # Characters that are read of a word.

# Scripts that are written without spaces, where each character is taken as a word.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
SIGN = rf"[\p{{P}}\p{{S}}\p{{C}}{UNSPACED}]\p{{M}}*"  # A word on its own, wherever it stands.
PUNCTUATION = r"[\p{P}\p{S}\p{C}]\p{M}*"
APOSTROPHES = {"‘": "'", "’": "'", "ʼ": "'", "“": '"', "”": '"'}


def replacement(character: str, fold: bool) -> str:
    if character.isspace():
        return " "
    if unicodedata.category(character) in ("Cc", "Cf") or "\ufe00" <= character <= "\ufe0f":
        return ""  # Controls, joiners and variation selectors.
    if not fold:
        return unicodedata.normalize("NFD", character)
    folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    return APOSTROPHES.get(character, folded)


@cache
def tables(fold: bool) -> tuple[dict[int, str], dict[int, int]]:
    """What characters become, and the combining class of each mark."""
    characters = list(map(chr, [*range(0xD800), *range(0xE000, 0x20000), *range(0x2F800, 0x2FA20)]))
    replacements = {ord(old): new for old in characters if (new := replacement(old, fold)) != old}
    return replacements, {ord(mark): rank for mark in characters if (rank := unicodedata.combining(mark))}


def folded(text: str) -> str:
    """The text in the characters that a folding splitter gives."""
    return text.translate(tables(True)[0])
