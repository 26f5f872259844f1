"""The vectors that a frozen transformer has given, so that it reads each text once."""

from collections.abc import Iterable

import numpy as np
import tensorflow as tf

from kdc.parallel import batches, side_by_side
from kdc.progress import Progress
from kdc.routing.transformer import Transformer

_BATCH = 256
_MOST_TEXTS = 200_000  # That `fill` keeps.


class VectorCache:
    """A text is known by its pieces, as a row of `token_ids`."""

    def __init__(self) -> None:
        self._vectors: dict[bytes, np.ndarray] = {}

    def fill(self, transformer: Transformer, batches_of_ids: Iterable[np.ndarray]) -> None:
        """Encode the texts that are not yet known."""
        new: dict[bytes, None] = {}
        for token_ids in batches_of_ids:
            new |= dict.fromkeys(key for key in _keys(token_ids) if key not in self._vectors)
            if len(new) >= _MOST_TEXTS:
                break
        if not new:
            return
        encode, progress = transformer.encode, Progress("Encoding texts", sum(map(len, new)))

        def run(keys: list[bytes]) -> tuple[list[bytes], np.ndarray]:
            padded = b"".join(key.ljust(len(keys[-1]), b"\0") for key in keys)
            return keys, encode(tf.constant(np.frombuffer(padded, np.int32).reshape(len(keys), -1))).numpy()

        for keys, vectors in side_by_side(run, batches(sorted(new, key=len), _BATCH)):
            self._vectors.update(zip(keys, vectors, strict=True))
            progress.advance(sum(map(len, keys)))

    def look_up(self, token_ids: np.ndarray, width: int) -> np.ndarray:
        """Zeros stand for a text that is not known."""
        zeros = np.zeros(width, np.float32)
        return np.array([self._vectors.get(key, zeros) for key in _keys(token_ids)], np.float32).reshape(
            -1, width
        )

    def encode(self, transformer: Transformer, token_ids: np.ndarray) -> np.ndarray:
        self.fill(transformer, [token_ids])
        return self.look_up(token_ids, transformer.width)


def _keys(token_ids: np.ndarray) -> list[bytes]:
    return [ids[ids > 0].tobytes() for ids in token_ids]
