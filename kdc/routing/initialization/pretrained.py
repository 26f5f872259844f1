"""A pretrained sentence encoder, which is used at training time only."""

import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from keras.utils import normalize

from kdc.errors import KdcError
from kdc.parallel import side_by_side

_TOKENS_A_BATCH = 1024
_MAX_TOKENS = 64
_RIDGE = 0.1
_FILES = ["*.json", "vocab.txt", "sentencepiece.bpe.model", "model.safetensors"]
_REVISIONS = {"sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"}


@contextmanager
def cached_encoder(name: str) -> Iterator["PretrainedEncoder"]:
    """The encoder, with all that it has encoded in this process, as in the earlier trials of a search."""
    files = sorted(Path(name).iterdir()) if Path(name).is_dir() else []
    encoder = _last_encoder(name, *((file.resolve(), file.stat().st_mtime_ns) for file in files))
    try:
        yield encoder
    finally:
        vars(encoder).pop("_model", None)  # Training needs the memory.


@lru_cache(maxsize=1)
def _last_encoder(name: str, *_files: object) -> "PretrainedEncoder":
    return PretrainedEncoder(name)


class PretrainedEncoder:
    """A BERT-style sentence encoder, from Hugging Face by name or from a folder, run by keras-hub."""

    def __init__(self, name: str) -> None:
        self._name, self._vectors = name, dict[tuple[int, ...], np.ndarray]()
        self._folder = name if Path(name).is_dir() else _download(name)
        embedder, _ = self._model
        self._tokenizer = embedder.preprocessor.tokenizer

    @cached_property
    def _model(self) -> tuple[Any, Any]:
        """keras-hub's model, and a function from ids to unit vectors."""
        import keras_hub

        name, folder = self._name, self._folder
        try:
            embedder = keras_hub.models.TextEmbedder.from_preset(folder)
        except (OSError, ValueError, KeyError) as error:
            problem = str(error).splitlines()[0]
            raise KdcError(f"keras-hub cannot load {name} as a sentence encoder: {problem}") from error

        @tf.function(input_signature=[tf.TensorSpec([None, None], tf.int32)], autograph=False)
        def embed(ids: tf.Tensor) -> tf.Tensor:
            inputs = {"token_ids": ids, "segment_ids": tf.zeros_like(ids), "padding_mask": tf.ones_like(ids)}
            return tf.math.l2_normalize(embedder({name: inputs[name] for name in embedder.input}), 1)

        return embedder, embed.get_concrete_function()

    def pieces(self) -> list[str]:
        """Its vocabulary, commonest first, spelled as kdc spells pieces."""
        tokens = self._tokenizer.get_vocabulary()
        if any(token.startswith("▁") for token in tokens):
            return [token.replace("▁", " ") for token in tokens]
        return [token[2:] if token.startswith("##") else f" {token}" for token in tokens]

    def encode(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """A unit vector for each text, and whether the encoder could really read it."""
        tokens = self._tokenize(texts)
        return self._run(tokens), self._readable(texts, tokens)

    def estimate(self, words: Sequence[str], read: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Like `encode`, but it reads only where `read` is true.

        The other vectors come from the words' input embeddings, by a linear map that is fitted to those read.
        """
        tokens, table = self._tokenize(words), self._model[0].backbone.token_embedding.embeddings.numpy()
        inputs = normalize(np.stack([table[ids].sum(0) for ids in tokens]))
        inputs = np.pad(inputs, [(0, 0), (0, 1)], constant_values=1)
        given, found = inputs[read], self._run(list(compress(tokens, read)))
        ridge = _RIDGE * np.eye(inputs.shape[1], dtype=np.float32)
        vectors = normalize(inputs @ np.linalg.solve(given.T @ given + ridge, given.T @ found))
        vectors[read] = found
        return vectors, self._readable(words, tokens)

    def _run(self, tokens: list[list[int]]) -> np.ndarray:
        keys = list(map(tuple, tokens))
        if new := [key for key in dict.fromkeys(keys) if key not in self._vectors]:
            self._vectors.update(zip(new, self._embed(new), strict=True))
        return np.stack([self._vectors[key] for key in keys])

    def _embed(self, tokens: list[tuple[int, ...]]) -> np.ndarray:
        _, embed = self._model
        lengths = np.array([min(len(ids), _MAX_TOKENS) for ids in tokens])
        start, end = self._tokenizer.start_token_id, self._tokenizer.end_token_id
        order, parts = np.argsort(lengths, kind="stable"), list[np.ndarray]()
        for alike in np.split(order, np.flatnonzero(np.diff(lengths[order])) + 1):  # So there is no padding.
            ids = np.array([[start, *tokens[number][:_MAX_TOKENS], end] for number in alike], np.int32)
            parts += np.array_split(ids, -(-ids.size // _TOKENS_A_BATCH))
        vectors = list(side_by_side(lambda ids: embed(ids).numpy(), map(tf.constant, parts)))
        return np.concatenate(vectors)[np.argsort(order)]

    def _tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        return self._tokenizer([unicodedata.normalize("NFC", text) for text in texts])

    def _readable(self, texts: Sequence[str], tokens: list[list[int]]) -> np.ndarray:
        """False where characters were unknown, marks were stripped, or words were spelled out."""
        readable = np.array([_compact(text, ids) for text, ids in zip(texts, tokens, strict=True)])
        [[*_, unknown]] = self._tokenize(["\U00013000"])  # No vocabulary has hieroglyphs.
        readable &= [unknown not in ids for ids in tokens]
        if bare := {n: stripped for n, text in enumerate(texts) if (stripped := _without_marks(text))}:
            for number, ids in zip(bare, self._tokenize(list(bare.values())), strict=True):
                readable[number] &= ids != tokens[number]
        return readable


def _compact(text: str, ids: list[int]) -> bool:
    return text.isascii() or 0 < len(ids) <= 1 + len(text) / 2


def _without_marks(text: str) -> str | None:
    """None if the text has no non-spacing marks."""
    letters = unicodedata.normalize("NFD", text)
    bare = "".join(letter for letter in letters if unicodedata.category(letter) != "Mn")
    return None if bare == letters else bare


def _download(name: str) -> str:
    from huggingface_hub import snapshot_download

    try:
        repository = name.removeprefix("hf://")
        return snapshot_download(repository, revision=_REVISIONS.get(repository), allow_patterns=_FILES)
    except Exception as error:  # The hub's client lets its HTTP library's errors through.
        raise KdcError(
            f"The sentence encoder {name} is neither a folder nor cached, and could not be downloaded "
            f"({type(error).__name__}). Connect to the network, give a folder, or train with "
            "`--pretrained none` (in Python, `pretrained=None`)."
        ) from error
