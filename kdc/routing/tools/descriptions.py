"""A tool's description as numbers: a dense vector, and a sparse one over the vocabulary.

The dense vector is the mean of two: that of the name, and that of the description's first 400 characters with
the parameters' names. What the first catalogue's tools share is taken off. The sparse vector holds the 256
heaviest word pieces of the tool's first 4,000 characters, parameters included, and their near synonyms.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from kdc.parallel import batches, side_by_side
from kdc.progress import Progress
from kdc.records import Tool, Utterance

TERMS = 256  # The entries of a sparse vector.

_SENTENCE_END = re.compile(r"[.!?]\s|[。！？]")
_NAME_SHARE = 0.35  # Of the dense vector.
_ENCODED = 400  # The most characters of a description that go into it.
_CHUNK, _MATCHED = 250, 4_000  # The characters that are tokenized at once, and the most of a tool.
_EXACT, _SATURATION = 1.25, 2.0  # What the piece itself adds to a synonym's weight, and BM25's k1.
_USUAL_LENGTH, _LENGTH_POWER = 40, 0.08
_FEW_TOOLS = 20  # A catalogue of so many says half as much as a large one of what all tools share.
_CENTRING = 0.9
_OWN_SHARE = 0.4  # Of a piece's importance, that follows its rarity among the tools.
_BATCH, _PIECES_AT_ONCE = 128, 512


class Descriptions(NamedTuple):
    """An entry for each tool. None depends on another tool."""

    vectors: np.ndarray  # At length one.
    terms: np.ndarray  # The pieces of its text and their synonyms, and then zeros.
    weights: np.ndarray  # Of those.


def name_words(name: str) -> str:
    """`getWeather`, `GET_WEATHER` and `get-weather` all give `get weather`."""
    spaced = re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[_./:-]", " ", name)
    return " ".join(spaced.lower().split())


@lru_cache(maxsize=2**15)  # An agent offers the same tools on every turn.
def checksum(tool: Tool) -> int:
    """It shows whether a tool's text has changed."""
    return crc32("\n".join([tool.description, *map("\t".join, tool.parameters)]).encode())


def whole_text(tool: Tool) -> str:
    parameters = (f"{name_words(name)} {description}" for name, description in tool.parameters)
    return " ".join([name_words(tool.domain), tool.description[: _MATCHED // 2], *parameters])[:_MATCHED]


def as_examples(tool: Tool) -> list[Utterance]:
    """For a router that learns from examples alone."""
    name, description = name_words(tool.name), tool.description[:_ENCODED]
    texts = [name, f"{name} {description}", _SENTENCE_END.split(description)[0]]
    return [
        Utterance(text, tool.domain)
        for text in dict.fromkeys(filter(None, map(str.strip, texts))) or [tool.name]
    ]


def describe(tools: Sequence[Tool], runtime: Any) -> tuple[Descriptions, Counter[int]]:
    """The tools as numbers, and how many of them have each piece."""
    counts = _count_pieces(tools, runtime["tokenize"])
    frequencies = Counter(piece for own in counts for piece in own)
    pieces = np.array(sorted(frequencies), np.int32)
    found = list(
        side_by_side(runtime["synonyms"], np.array_split(pieces, len(pieces) // _PIECES_AT_ONCE + 1))
    )
    synonyms, cosines = (np.concatenate([each[name] for each in found]) for name in ("pieces", "cosines"))
    terms, weights = np.zeros((len(tools), TERMS), np.int32), np.zeros((len(tools), TERMS), np.float16)
    for number, own in enumerate(counts):
        rows = np.searchsorted(pieces, list(own))
        terms[number], weights[number] = _sparse_vector(own, synonyms[rows].ravel(), cosines[rows].ravel())
    return Descriptions(_dense_vectors(tools, runtime), terms, weights), frequencies


def encode(texts: Sequence[str], runtime: Any) -> np.ndarray:
    """Unit vectors. Each distinct text is read once."""
    tokenize, run = runtime["tokenize"], runtime["encode"]
    distinct = sorted(set(texts), key=len)
    vectors, progress = dict[str, np.ndarray](), Progress("Encoding texts", sum(map(len, distinct)))
    for batch, found in side_by_side(
        lambda batch: (batch, run(*tokenize(batch).values())), batches(distinct, _BATCH)
    ):
        vectors.update(zip(batch, found["vectors"], strict=True))
        progress.advance(sum(map(len, batch)))
    return np.stack([vectors[text] for text in texts])


def _dense_vectors(tools: Sequence[Tool], runtime: Any) -> np.ndarray:
    """A tool's name is encoded on its own, so that a long description does not drown it."""
    names, texts = [name_words(tool.name) for tool in tools], []
    for name, tool in zip(names, tools, strict=True):
        parameters = ", ".join(name_words(each) for each, _ in tool.parameters)
        texts.append(f"{tool.description[:_ENCODED] or name} {parameters[: _ENCODED // 4]}")
    of_names, of_texts = np.split(encode([*names, *texts], runtime), 2)
    return unit(_NAME_SHARE * of_names + (1 - _NAME_SHARE) * of_texts)


def _count_pieces(tools: Sequence[Tool], tokenize: Any) -> list[Counter[int]]:
    counts = [Counter[int]() for _ in tools]
    chunks = (
        (own, chunk)
        for own, tool in zip(counts, tools, strict=True)
        for chunk in re.findall(rf"[ -~]{{1,{_CHUNK}}}(?: |$)|.{{1,{_CHUNK // 2}}}", whole_text(tool))
    )
    for batch in batches(chunks, 8 * _BATCH):
        owners, texts = zip(*batch, strict=True)
        for own, ids in zip(owners, tokenize(texts)["token_ids"], strict=True):
            own.update(ids[ids > 0].tolist())
    return counts


def _sparse_vector(own: Counter[int], synonyms: np.ndarray, cosines: np.ndarray) -> tuple[Any, Any]:
    """A piece weighs by its best cosine with one of the tool's, and more by BM25 if it is one of them."""
    times = np.array(list(own.values()))
    exact = 1 + _EXACT * times * (_SATURATION + 1) / (times + _SATURATION)
    scale = (1 + _EXACT) * (max(times.sum(), 1) / _USUAL_LENGTH) ** _LENGTH_POWER
    return strongest(np.r_[list(own), synonyms], np.r_[exact, cosines.clip(0) ** 1.5] / scale)


def strongest(pieces: np.ndarray, weights: np.ndarray) -> tuple[Any, Any]:
    """A sparse vector of the heaviest pieces, each with its greatest weight."""
    order = np.argsort(-weights, kind="stable")
    best = order[np.sort(np.unique(pieces[order], return_index=True)[1])][:TERMS]
    return np.pad(pieces[best], (0, TERMS - len(best))), np.pad(weights[best], (0, TERMS - len(best)))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-7)


def shared_vector(vectors: np.ndarray, pieces: Sequence[str], runtime: Any) -> np.ndarray:
    """What a catalogue's dense vectors have in common, which tells none of its tools from another.

    A few tools do not show what the encoder gives to any text, so random words make up for them.
    """
    total, words = vectors.sum(0), [piece for piece in pieces if piece[0] == " " and piece[2:].isalpha()]
    if words and (missing := _FEW_TOOLS - len(vectors)) > 0:
        texts = np.random.default_rng(0).choice(words[:5_000], (2 * _FEW_TOOLS, 3))
        total = total + 2 * missing * encode(list(map("".join, texts)), runtime).mean(0)
    return _CENTRING * total / (len(vectors) + _FEW_TOOLS)


def importance(pieces: Sequence[str], frequencies: Counter[int], tools: int) -> np.ndarray:
    """For each piece, from 0 to 1, how rare it is in its script and among the tools.

    A pretrained vocabulary lists the commonest first, except that BERT's opens with all single letters.
    """
    seen, ranks = Counter[str](), np.zeros(len(pieces))
    for number, piece in enumerate(pieces):
        if (letters := piece.strip()) and unicodedata.category(letters[0])[0] in "LNM":
            script = unicodedata.name(letters[0], "?").split()[0]
            seen[script] += not (is_letter := len(letters) == 1 and letters.isascii())
            ranks[number] = 8 if is_letter else seen[script] + 1
    counts, size = np.array([frequencies[number] for number in range(len(pieces))]), tools + _FEW_TOOLS
    own = np.log(size / (counts + 0.5)) / np.log(size / 0.5)
    general = np.minimum(np.log(ranks.clip(1)) / np.log(30_000), 1)
    return np.where(ranks > 0, _OWN_SHARE * own + (1 - _OWN_SHARE) * general, 0).astype(np.float32)
