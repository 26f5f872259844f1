"""Answering from a LiteRT folder, with the functions that a router's SavedModel has."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from kdc.parallel import CORES, side_by_side
from kdc.routing.litert.text import TextReader
from kdc.routing.tools.names import ToolNames
from kdc.serving.interpreters import Interpreters

TOKENIZER = "tokenizer.json"
_CHUNK = 256  # The most padded pieces that are encoded together.
_TOOL_FUNCTIONS = ("tokenize", "encode", "synonyms", "match")

Arrays = dict[str, np.ndarray]


def _padded(rows: Sequence[Sequence[int]], gap: int = -1) -> np.ndarray:
    """With at least one column, as LiteRT's ops take no empty tensors."""
    width = max(1, *map(len, rows))
    return np.array([[*row, *[gap] * (width - len(row))] for row in rows], np.int32)


class LiteRuntime:
    """Python turns strings into numbers and numbers into names, and LiteRT does all that lies between."""

    def __init__(self, folder: Path, metadata: dict[str, Any]) -> None:
        self._metadata, self._reader = metadata, TextReader(folder / TOKENIZER, metadata["text"])
        # All are read now, as the next export may take the folder's place.
        files = {name: (folder / f"{name}.tflite").read_bytes() for name in metadata["models"]}
        self._model = cache(lambda name: Interpreters(files[name]))
        self._encoder = Interpreters(files["encoder"], min(CORES, 4) if metadata["transformer"] else 1)
        self._model("answer")  # The others are prepared once they are needed.
        names, domains = ToolNames.of(metadata), metadata["domains"]
        self._numbers = {name: number for number, name in enumerate(domains)}
        self._numbers |= {alias: self._numbers[name] for alias, name in names.aliases.items()}
        self._groups = names.groups(domains)
        self._names = np.array([*(name.encode() for name in domains), b""], object)
        self._enabled = lru_cache(maxsize=256)(self._read_enabled)

    def __contains__(self, name: str) -> bool:
        return name == "answer" or (name in _TOOL_FUNCTIONS and "match" in self._metadata["models"])

    def __getitem__(self, name: str) -> Callable[..., Arrays]:
        return getattr(self, name)

    def answer(
        self, text: list[str], enabled: list[str], history: list[str], top: int, limited: bool
    ) -> Arrays:
        listed, allowed = zip(*map(self._enabled, enabled), strict=True)
        given = {"listed": _padded(listed), "allowed": _padded(allowed), "top": top, "limited": limited}
        found = self._model("answer")(self.inputs(text, history) | given)
        return found | {"domain": self._names[found["domain"]], "domains": self._names[found["domains"]]}

    def match(self, text: list[str], history: list[str], *tools: np.ndarray) -> Arrays:
        count, described = len(tools[0]), (np.pad(each, [(0, 1), (0, 0)]) for each in tools)  # Never empty.
        given = dict(zip(("vectors", "terms", "weights"), described, strict=True))
        found = self._model("match")(self.inputs(text, history) | given)
        return found | {"given": found["given"][:, :count]}

    def tokenize(self, text: Iterable[str]) -> Arrays:
        reader = self._reader
        return {"token_ids": _padded([reader.token_ids(reader.filtered(each)) for each in text], 0)}

    def encode(self, token_ids: np.ndarray) -> Arrays:
        vectors = self._encode(token_ids)
        return {"vectors": vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-6)}

    def synonyms(self, pieces: np.ndarray) -> Arrays:
        found = self._model("synonyms")({"pieces": np.append(pieces, 0)})
        return {name: values[:-1] for name, values in found.items()}

    def preprocess(self, text: list[str], history: list[str]) -> Arrays:
        """What `RouterPreprocessor` gives."""
        reader, places = self._reader, dict[str, int]()
        turns = self._metadata["history_turns"] * ("history" in self._metadata["fields"])

        def numbered(lists: Iterable[Iterable[str]]) -> np.ndarray:
            return _padded([[places.setdefault(each, len(places)) for each in own] for own in lists])

        own = list(map(reader.filtered, text))
        return {
            "text": numbered([own])[0],
            "history": numbered(
                map(reader.filtered, each.split("\n")[::-1][: turns * bool(each)]) for each in history
            ),
            "parts": numbered(map(reader.parts, own)),
            "token_ids": _padded(list(map(reader.token_ids, places)), 0),
        }

    def inputs(self, text: list[str], history: list[str]) -> Arrays:
        inputs = self.preprocess(text, history)
        return inputs | {"texts": self._encode(inputs["token_ids"])}

    def _encode(self, token_ids: np.ndarray) -> np.ndarray:
        """Texts of like lengths go together."""
        if len(token_ids) == 1:
            return self._encoder({"token_ids": token_ids})["texts"]
        lengths = np.count_nonzero(token_ids, 1).clip(1)
        order, chunks = np.argsort(-lengths), []
        while len(order):
            longest = lengths[order[0]]
            alike = np.count_nonzero(4 * lengths[order[: _CHUNK // longest]] >= 3 * longest - 8)
            chunks.append(order[:alike])
            order = order[alike:]

        def encode(rows: np.ndarray) -> np.ndarray:
            return self._encoder({"token_ids": token_ids[rows, : lengths[rows[0]]]})["texts"]

        # A transformer's ops are large enough to be shared among the cores.
        run: Any = map if self._metadata["transformer"] or lengths.sum() < _CHUNK else side_by_side
        return np.concatenate(list(run(encode, chunks)))[np.argsort(np.concatenate(chunks))]

    def _read_enabled(self, names: str) -> tuple[list[int], list[int]]:
        """The number of each name, and the domains that they enable."""
        listed = names.split("\n") if names else []
        allowed = {number for name in listed for number in self._groups.get(name, ())}
        return [self._numbers.get(name, -1) for name in listed], sorted(allowed)
