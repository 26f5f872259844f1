"""Word vectors: the input embeddings of a sentence encoder, which is itself never run."""

import json
import logging
from functools import lru_cache

import numpy as np
from safetensors import SafetensorError, safe_open

from kdc.errors import KdcError
from kdc.hub import ENGLISH, encoder_file

_FILES = ("tokenizer.json", "model.safetensors")
_TABLE = "word_embeddings.weight"

_log = logging.getLogger(__name__)


class WordVectors:
    """A WordPiece vocabulary, and a centred vector for each piece."""

    def __init__(self, name: str) -> None:
        tokenizer, weights = (encoder_file(name, file, download=False) for file in _FILES)
        try:
            self.rows: dict[str, int] = dict(json.loads(tokenizer.read_bytes())["model"]["vocab"].items())
            with safe_open(weights, "numpy") as tensors:
                [key] = [key for key in list(tensors.keys()) if key.endswith(_TABLE)]
                self.units = tensors.get_tensor(key).astype(np.float32, copy=False)
        except (OSError, ValueError, KeyError, AttributeError, SafetensorError) as error:
            raise KdcError(
                f"kdc cannot read word vectors from {name} ({error!r}); "
                f"give a BERT in Hugging Face's format, with {' and '.join(_FILES)}"
            ) from error
        self.units -= self.units.mean(0)
        norms = np.sqrt(np.einsum("ij,ij->i", self.units, self.units))
        self.units /= np.maximum(norms, 1e-9)[:, None]
        self.norms = norms / np.median(norms)  # Those of words such as "the" are short.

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
        return WordVectors(name)
    except KdcError:
        if name != ENGLISH:
            raise
        _log.warning(
            "The word vectors are not on this computer, so messages are matched by their words alone. "
            "To fetch them (91 MB), give `kdc trim` the option --download, or call kdc.trimming.download()."
        )
        return None


def download(pretrained: str = ENGLISH) -> None:
    """Fetch the word vectors into Hugging Face's cache, unless they are there."""
    for file in _FILES:
        encoder_file(pretrained, file)
    word_vectors.cache_clear()
