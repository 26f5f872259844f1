"""A transformer's vectors for the words and texts that a BiLSTM starts from."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from keras.utils import normalize

from kdc.layers.tokenizer import Tokenizer
from kdc.ops.sequences import Sequences
from kdc.routing.cache import VectorCache
from kdc.routing.initialization.pretrained import open_encoder
from kdc.routing.transformer import Transformer
from kdc.text.characters import RESERVED, UNKNOWN

_MAX_PIECES = 64
_RIDGE = 0.1


class TextEncoder(NamedTuple):
    tokenizer: Tokenizer
    transformer: Transformer
    cache: VectorCache

    @classmethod
    def pretrained(cls, name: str) -> Self:
        source = open_encoder(name)
        tokenizer = Tokenizer(source.pieces, runs=source.is_sentencepiece)
        source.load_into(transformer := Transformer(tokenizer.size, source.shape))
        return cls(tokenizer, transformer, source.caches[()])

    def encode(self, texts: Sequence[str], most_pieces: int = _MAX_PIECES) -> tuple[np.ndarray, np.ndarray]:
        """A unit vector for each text, and whether the encoder could really read it."""
        ids, readable = self._tokenize(texts, most_pieces)
        return self._run(ids), readable

    def estimate(self, words: Sequence[str], read: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Like `encode`, but it reads only where `read` is true.

        The other vectors come from the words' input embeddings, by a linear map that is fitted to those read.
        """
        ids, readable = self._tokenize(words)
        inputs = np.pad(self.input_vectors(words), [(0, 0), (0, 1)], constant_values=1)
        given, found = inputs[read], self._run(ids[read])
        ridge = _RIDGE * np.eye(inputs.shape[1], dtype=np.float32)
        vectors = normalize(inputs @ np.linalg.solve(given.T @ given + ridge, given.T @ found))
        vectors[read] = found
        return vectors, readable

    def input_vectors(self, words: Sequence[str]) -> np.ndarray:
        """The sum of each word's input embeddings, at length one."""
        table = self.transformer.word_vectors.numpy()
        return normalize(
            np.stack([table[ids[ids > 0]].sum(0, np.float32) for ids in self._tokenize(words)[0]])
        )

    def _run(self, ids: np.ndarray) -> np.ndarray:
        return normalize(self.cache.encode(self.transformer, ids))

    def _tokenize(
        self, texts: Sequence[str], most_pieces: int = _MAX_PIECES
    ) -> tuple[np.ndarray, np.ndarray]:
        """A text is not readable where characters are unknown, or another script is spelled out."""
        ids = self.tokenizer(list(texts)).numpy()[:, :most_pieces]
        sizes = np.count_nonzero(ids, 1)
        compact = [
            text.isascii() or size <= 1 + len(text) / 2 for text, size in zip(texts, sizes, strict=True)
        ]
        known = Sequences.from_padded(np.where(ids < len(RESERVED), 0, ids)).padded().numpy()
        return known, compact & (sizes > 0) & (ids != UNKNOWN).all(1)
