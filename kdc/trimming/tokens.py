"""How many tokens a prompt takes.

Instructions, tool definitions and output schemas count as their text or JSON. The request and each message
add 4 tokens, and each call and each result 12. Reasoning adds 1 for every 4 encrypted characters. A file
takes 1 for every 16 characters of its data and a recording 1 for every 100, which is a guess. What a provider
adds to a prompt for its tools is not counted.
"""

from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

from kdc.errors import KdcError
from kdc.prompts import Entry
from kdc.prompts.parts import ENCRYPTED, Part, as_text, fields_of
from kdc.trimming.cache import TextCache

IMAGE_TOKENS = 1_600
_MESSAGE, _CALL = 4, 12  # For the marks around a message, and around a call or a result with its id.
_ENCRYPTED, _FILE, _RECORDING = 4, 16, 100  # Characters of base64 for a token.
# What the model reads of a request, beside its messages.
_READ = (
    *("system", "instructions", "tools", "functions", "toolConfig"),
    *("response_format", "text", "output_config", "output_format"),
)


def _hundredths(byte: int) -> int:
    if byte > 127:
        return 75
    return 35 if chr(byte).islower() else 20 if chr(byte) == " " else 100


_COSTS = bytes(map(_hundredths, range(256)))
_counts = TextCache[int]()


def estimate_tokens(text: str) -> int:
    """An estimate that errs high, from the text's bytes in UTF-8.

    A space counts 0.2, a lower-case ASCII letter 0.35, any other ASCII byte 1, and any other byte 0.75.
    """
    return -(-sum(text.encode(errors="surrogatepass").translate(_COSTS)) // 100)


class Counter:
    """Counts whole messages, with a function that counts text."""

    def __init__(self, count: Callable[[str], int], image_tokens: int) -> None:
        if not callable(count) or not isinstance(count("a"), Real):
            raise KdcError("`count_tokens` must return a text's number of tokens, as len(encode(text)) does")
        self._count, self._image = count, image_tokens

    def request(self, request: Mapping[str, Any]) -> int:
        """What every request takes: its instructions, tools and schema, and the start of the reply."""
        texts = [as_text(request[key]) for key in _READ if request.get(key)]
        return _MESSAGE + sum(_counts.map(self._count, texts))

    def entries(self, entries: Sequence[Entry]) -> list[int]:
        costs = [_MESSAGE + count for count in _counts.map(self._count, (entry.text for entry in entries))]
        for index, entry in enumerate(entries):
            if entry.calls or entry.result_ids or entry.speaker or entry.attached:
                costs[index] += (
                    _CALL * (len(entry.calls) + len(entry.result_ids))
                    + sum(_counts.map(self._count, filter(None, (entry.speaker, entry.aside))))
                    + sum(map(self._attached, entry.attached))
                )
        return costs

    def _attached(self, part: Part) -> int:
        if part.kind != "media":
            return _length([part.fields.get(key) for key in ENCRYPTED]) // _ENCRYPTED
        if "image" in part.type or part.type == "computer_screenshot":
            return self._image
        is_recording = "audio" in part.type or part.type == "video"
        return max(self._image, _length(part.fields) // (_RECORDING if is_recording else _FILE))


def _length(value: Any) -> int:
    """Of all the strings in it."""
    if isinstance(value, str | bytes):
        return len(value)
    fields = fields_of(value)
    return sum(map(_length, fields.values() if fields else value if isinstance(value, list) else ()))
