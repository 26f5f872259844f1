"""What `RouterPreprocessor` does to texts, by the same patterns and tables, without TensorFlow's ops."""

import re
from functools import cache, cached_property, lru_cache
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import re2
from tokenizers import Tokenizer

from kdc.text import patterns
from kdc.text.characters import BYTES_A_PIECE, MAX_WORD, PUNCTUATION, SIGN, UNKNOWN, replacement

# No pattern for noise or parts matches such a text, and most requests are one.
_is_plain = re.compile(r"[a-zA-Z\d][a-zA-Z\d']{1,23}(?: [a-zA-Z\d']{1,23}){0,16}[.!?]?", re.ASCII).fullmatch
_WORD, _START_OF_WORD = (re.compile(rf"(\S{{1,{MAX_WORD - 1}}}){rest}") for rest in ("", r"\S*"))


@cache
def _compiled(pattern: str) -> Any:
    options = re2.Options()
    options.never_capture = True  # Which lets RE2 use its fastest engine.
    options.max_mem = 2**27
    return re2.compile(pattern, options)


def _matches(pattern: str, text: str) -> bool:
    return _compiled(pattern).fullmatch(text) is not None


def _cut(texts: list[str], boundary: str) -> list[str]:
    marked = (_compiled(boundary).sub(lambda found: f"{found[0]}\n", text) for text in texts)
    return [part for text in marked if text for part in text.split("\n")]


class TextReader:
    """`settings` is what `RouterPreprocessor.text_settings` gives."""

    def __init__(self, tokenizer: Path, settings: dict[str, Any]) -> None:
        self._tokenizer, self._settings = Tokenizer.from_file(str(tokenizer)).compile(), settings
        self._emoji, self._lone = patterns.noise_patterns(settings["signs"])
        self._accents = dict.fromkeys(map(ord, settings["unknown_accents"]))
        self._spell = lru_cache(maxsize=2**16)(self._pieces)

    def filtered(self, text: str) -> str:
        """See `NoiseFilter`."""
        if not self._settings["denoise"] or (_is_plain(text) and text[1] != "'"):
            return text
        for noise, empty in ((patterns.MARKUP, patterns.BLANK), (self._emoji, patterns.WORDLESS)):
            if (bare := _compiled(noise).sub(" ", text)) != text and not _matches(empty, bare):
                text = bare
        return "" if _matches(self._lone, text) else text

    def parts(self, text: str) -> list[str]:
        """See `find_parts`."""
        if (above := self._settings["split_above"]) is None:
            return []
        if self._settings["split_at_conjunctions"]:
            text = _compiled(patterns.CONJUNCTION).sub("\n", text)
        if len(text) <= above or _is_plain(text) or not _matches(patterns.CUTTABLE, text):
            return []
        clauses = _cut(sentences := _cut([text], patterns.SENTENCE_END), patterns.CLAUSE_END)
        long = [clause for clause in clauses if _matches(patterns.LONG, clause)]
        windows = ["".join(pair) for clause in long for pair in pairwise(_cut([clause], patterns.STRIDE))]
        words = [clause.split() for clause in long]
        ends = [each[:count] for count in patterns.ENDS for each in words]
        ends += [each[-count:] for count in patterns.ENDS for each in words]
        found = (part.strip() for part in (*sentences, *clauses, *windows, *map(" ".join, ends)))
        return [part for part in dict.fromkeys(found) if _matches(patterns.WORDY, part)]

    def token_ids(self, text: str) -> list[int]:
        """What lies between two spaces is tokenized on its own, and so only once."""
        limit = self._settings["limit"]
        if 4 * len(text) > BYTES_A_PIECE * limit:
            text = text.encode()[: BYTES_A_PIECE * limit].decode(errors="replace")
        ids = list(chain.from_iterable(map(self._spell, text.split())))[:limit]
        return (
            [each for each in ids if each != UNKNOWN] if self._settings["denoise"] and UNKNOWN in ids else ids
        )

    def _pieces(self, text: str) -> list[int]:
        if self._settings["denoise"]:
            text = "".join(replacement(character, True) for character in text)
            if not (text.isascii() and text.isalnum()):
                signs = _compiled(PUNCTUATION if self._settings["runs"] else SIGN)
                text = signs.sub(lambda found: f" {found[0]} ", text)
            words = (_WORD if self._settings["runs"] else _START_OF_WORD).findall(text)
            text = "".join(self._corrected(f" {word.translate(self._accents)}") for word in words)
        return self._tokenizer.encode(text).ids

    @cached_property
    def _ranks(self) -> dict[str, int]:
        return {word: rank for rank, word in enumerate(self._settings["dictionary"])}

    @cached_property
    def _near(self) -> dict[str, int]:
        return patterns.near_words(self._settings["dictionary"])

    def _corrected(self, word: str) -> str:
        """See `SpellingCorrector`."""
        if not re.fullmatch(patterns.CORRECTABLE, word) or word in (ranks := self._ranks):
            return word
        first, later = (self._tokenizer.token_to_id(mark + word[1:]) for mark in ("", "##"))
        if first not in (None, later):  # It is a word of the vocabulary.
            return word
        keys = (word[:at] + word[at + 1 :] for at in range(1, len(word) + 1))
        if near := [self._near[key] for key in keys if key in self._near]:
            return self._settings["dictionary"][min(near)]
        pairs = [(word[:at], f" {word[at:]}") for at in range(1, len(word))]
        known = [pair for pair in pairs if pair[0] in ranks and pair[1] in ranks]
        return "".join(min(known, key=lambda pair: max(map(ranks.__getitem__, pair)), default=[word]))
