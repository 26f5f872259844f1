"""Word vectors: the input embeddings of a sentence encoder, which is itself never run."""

import json
import logging
from functools import lru_cache
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

from kdc.errors import KdcError
from kdc.hub import ENGLISH, encoder_file

_FILES = ("tokenizer.json", "model.safetensors")
_TABLE = "word_embeddings.weight"
_BLOCK, _CACHED = 16, 16  # Rows in a product, and products whose rows fit in the processor's cache.

_log = logging.getLogger(__name__)


class WordVectors:
    """A WordPiece vocabulary, and a centred vector for each piece."""

    def __init__(self, name: str, tokenizer: Path, weights: Path) -> None:
        try:
            self.rows: dict[str, int] = dict(json.loads(tokenizer.read_bytes())["model"]["vocab"].items())
            with safe_open(weights, "numpy") as tensors:
                [key] = [key for key in list(tensors.keys()) if key.endswith(_TABLE)]
                self._units = tensors.get_tensor(key).astype(np.float32, copy=False)
        except (OSError, ValueError, KeyError, AttributeError, SafetensorError) as error:
            raise KdcError(
                f"kdc cannot read word vectors from {name} ({error!r}); "
                f"give a BERT in Hugging Face's format, with {' and '.join(_FILES)}"
            ) from error
        self._units -= self._units.mean(0)
        norms = np.sqrt(np.einsum("ij,ij->i", self._units, self._units))
        self._units /= np.maximum(norms, 1e-9)[:, None]
        self.norms = norms / np.median(norms)  # Those of words such as "the" are short.

    def cosines(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """In many small products, as a large one wakes BLAS's threads, which stall on a busy computer."""
        others = self._units[columns].T.copy()
        blocks = np.resize(rows, (len(rows) // _BLOCK + 1, _BLOCK))
        products = [self._units[some] @ others for some in np.array_split(blocks, len(blocks) // _CACHED + 1)]
        return np.concatenate(products).reshape(blocks.size, len(columns))[: len(rows)]

    def of_piece(self, piece: str) -> np.ndarray:
        """The vector of a piece of kdc's, which begins a word if it begins with a space, or else zeros."""
        within = self.rows.get(f"##{piece}")
        rows = list(self.pieces(piece.strip()).values()) if within is None else [within]
        return self.norms[rows] @ self._units[rows] / max(len(rows), 1) ** 0.5

    def pieces(self, word: str) -> dict[str, int]:
        """A word's pieces and their rows, each the longest that fits. It has none if a letter is unknown."""
        found, start = {}, 0
        while start < len(word):
            for end in range(len(word), start, -1):
                if (row := self.rows.get("##" * bool(start) + word[start:end])) is not None:
                    found[word[start:end]], start = row, end
                    break
            else:
                return {}
        return found


@lru_cache(maxsize=4)
def word_vectors(name: str | None) -> WordVectors | None:
    """From the disk alone, as no request should wait for a download. Only the default may be missing."""
    if name is None:
        return None
    try:
        files = [encoder_file(name, file, download=False) for file in _FILES]
    except KdcError:
        problem = f"The word vectors of {name} are not on this computer"
        remedy = "To fetch them, give `kdc trim` the option --download, or call `kdc.trimming.download`."
        if name != ENGLISH:
            raise KdcError(f"{problem}. {remedy}") from None
        _log.warning("%s, so messages are matched by their words alone. %s", problem, remedy)
        return None
    return WordVectors(name, *files)


def download(pretrained: str = ENGLISH) -> None:
    """Fetch the word vectors into Hugging Face's cache, unless they are there."""
    for file in _FILES:
        encoder_file(pretrained, file)
    word_vectors.cache_clear()
