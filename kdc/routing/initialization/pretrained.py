"""A pretrained sentence encoder: choosing one, and reading its vocabulary and weights.

The multilingual encoder is chosen if, in 15% or more of the texts, most letters are in words that the English
one lacks. kdc cuts text into the encoder's pieces with its own tokenizer, in the graph and without case.
Characters of the data that the encoder lacks, such as emoji or Thai vowels, become new pieces.
"""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from kdc.errors import KdcError
from kdc.hub import ENGLISH, MULTILINGUAL, encoder_file
from kdc.routing.cache import VectorCache
from kdc.routing.transformer import Transformer
from kdc.splitting import sample
from kdc.text.characters import RESERVED, folded

_MODEL_TYPES = ("bert", "xlm-roberta")
_SPECIAL = re.compile(r"\[\w+]|</?\w+>")
_FOREIGN_SHARE = 0.15  # Of the texts, from which the multilingual encoder is the better one.


def choose_encoder(texts: Sequence[str]) -> str:
    """A text is not English if most of its letters are in words that the English encoder lacks."""
    english = {piece[1:] for piece in open_encoder(ENGLISH).pieces if piece.isascii() and piece[0] == " "}
    foreign = []
    for text in sample(texts, 2_000, 0):
        words = re.findall(r"[^\W\d_]+", re.sub(r"\S*[@/]\S+", "", text[:1_000]).casefold())
        unknown = "".join(word for word in words if word not in english)
        if len("".join(words)) >= 12 or not unknown.isascii():  # Shorter ones may be slang, as `thx` is.
            foreign.append(2 * len(unknown) > len("".join(words)))
    return MULTILINGUAL if foreign and np.mean(foreign) >= _FOREIGN_SHARE else ENGLISH


def open_encoder(name: str) -> "PretrainedEncoder":
    """The encoder, with all that it has encoded in this process, as in the earlier trials of a search."""
    files = sorted(Path(name).iterdir()) if Path(name).is_dir() else []
    return _opened(name, *((file.resolve(), file.stat().st_mtime_ns) for file in files))


@lru_cache(maxsize=2)
def _opened(name: str, *_files: object) -> "PretrainedEncoder":
    return PretrainedEncoder(name)


class PretrainedEncoder:
    """A BERT or XLM-RoBERTa in Hugging Face's format. Its weights are not fetched until they are needed."""

    def __init__(self, name: str) -> None:
        self.name = name
        # For each set of pieces that a model has added to the vocabulary.
        self.caches = defaultdict[tuple[str, ...], VectorCache](VectorCache)
        try:
            config = json.loads(self._file("config.json").read_bytes())
            if (kind := config["model_type"]) not in _MODEL_TYPES:
                raise KdcError(
                    f"{name} is a model of type {kind}, and kdc takes {' or '.join(_MODEL_TYPES)}."
                )
            self.tokens = self._read_tokens()
            self.is_sentencepiece = "<s>" in self.tokens
            self.shape = {
                "layers": config["num_hidden_layers"],
                "heads": config["num_attention_heads"],
                "width": config["hidden_size"],
                "hidden": config["intermediate_size"],
                "positions": min(config["max_position_embeddings"] - 2, 130),
                "runs": self.is_sentencepiece,
            }
        except KdcError:
            raise
        except (OSError, ValueError, KeyError) as error:
            raise KdcError(f"kdc cannot load {name} as a sentence encoder: {error!r}") from error

    def _file(self, name: str) -> Path:
        return encoder_file(self.name, name)

    def _read_tokens(self) -> list[str]:
        try:
            vocabulary = json.loads(self._file("tokenizer.json").read_bytes())["model"]["vocab"]
        except (FileNotFoundError, KdcError):
            return self._file("vocab.txt").read_text("utf-8").split("\n")
        if isinstance(vocabulary, dict):
            return sorted(vocabulary, key=vocabulary.__getitem__)
        return [token for token, _ in vocabulary]

    @cached_property
    def _rows(self) -> dict[str, int]:
        """Each piece's row in the word vectors. Of tokens that differ in case alone, the lower has it."""
        rows: dict[str, int] = {}
        for row, token in enumerate(self.tokens):
            if self.is_sentencepiece:
                spelled = token.replace("▁", " ")
            else:
                spelled = token[2:] if token.startswith("##") else f" {token}"
            piece = folded(spelled)
            # kdc's splitter puts a space before every sign, where SentencePiece has seldom seen one.
            spaced_sign = (
                self.is_sentencepiece and len(piece) == 2 and unicodedata.category(piece[1])[0] == "P"
            )
            if _SPECIAL.fullmatch(token) or not piece.strip() or (spaced_sign and piece[0] == " "):
                continue
            if piece not in rows or spelled == unicodedata.normalize("NFC", piece):
                rows[piece] = row
        return rows

    @property
    def pieces(self) -> list[str]:
        """Its vocabulary, commonest first, spelled as kdc spells pieces."""
        return list(self._rows)

    def load_into(self, transformer: Transformer) -> None:
        """Set the weights of a transformer whose vocabulary begins with `pieces`."""
        source = self._backbone()
        table = source.token_embedding.embeddings.numpy()
        ends = ("<s>", "</s>") if self.is_sentencepiece else ("[CLS]", "[SEP]")
        vectors = np.zeros(transformer.word_vectors.shape, np.float16)
        vectors[len(RESERVED) :][: len(self._rows)] = table[list(self._rows.values())]
        transformer.word_vectors.assign(vectors)
        transformer.initialize_from(len(RESERVED) + len(self._rows))
        transformer.boundaries.assign(table[list(map(self.tokens.index, ends))])

        if hasattr(source, "segment_embedding"):
            positions = source.position_embedding.position_embeddings + source.segment_embedding.embeddings[0]
        else:
            positions = source.embeddings.position_embedding.position_embeddings
        transformer.positions.assign(positions[: self.shape["positions"]])
        theirs = [source.embeddings_layer_norm, *source.transformer_layers]
        for own, layer in zip([transformer.norm, *transformer.blocks], theirs, strict=True):
            own.set_weights(layer.get_weights())

    def _backbone(self) -> Any:
        from keras_hub.models import Backbone

        folder = str(self._file("model.safetensors").parent)
        try:
            return Backbone.from_preset(folder, dtype="float32")
        except Exception as error:  # safetensors has errors of its own.
            problem = str(error).splitlines()[0]
            raise KdcError(f"keras-hub cannot load {self.name} as a sentence encoder: {problem}") from error
