"""Records from a name: `tfds:NAME[/CONFIG][:SPLIT][@FOLDER]`, where `tfds:` may be left out."""

import re
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Self

import tensorflow as tf
import tensorflow_datasets as tfds
from tensorflow_datasets.core import registered
from tensorflow_datasets.core.download.download_manager import NonMatchingChecksumError
from tensorflow_datasets.core.utils import tqdm_utils

from kdc.datasets.tfds import examples
from kdc.datasets.tfds.corpus import DOWNLOAD_ERRORS, Corpus, Record, without_gcs
from kdc.errors import DataError
from kdc.records import Conversation, Utterance

_NAME = re.compile(r"([\w-]+)(?:/([^:@/]+))?(?::([^@]+))?(?:@(.+))?", re.DOTALL)
_UTTERANCE_SETS = "clinc150, banking77, sgd/routing or a TFDS text-classification set"
_CONVERSATION_SETS = "sgd/chat, kdconv or ubuntu_irc"


def load_utterances(name: str) -> list[Utterance]:
    """Load one of kdc's routing corpora or any TFDS text-classification set, such as `tfds:clinc150:test`."""
    request = _Request.parse(name)
    builder = request.builder(Utterance)
    if isinstance(builder, Corpus):
        if builder.record is Utterance:
            return examples.utterances(request.dataset(builder), builder.info)
    elif keys := examples.text_and_label(builder.info):
        return examples.labelled_texts(request.dataset(builder), builder.info, *keys)
    found = ", ".join(sorted(getattr(builder.info.features, "keys", list)()))
    raise DataError(name, f"has no single text with a label (its features: {found}). Try {_UTTERANCE_SETS}.")


def load_conversations(name: str) -> list[Conversation]:
    """Load one of kdc's dialogue corpora, such as `tfds:kdconv/travel:validation`."""
    request = _Request.parse(name)
    builder = request.builder(Conversation)
    if isinstance(builder, Corpus) and builder.record is Conversation:
        return examples.conversations(request.dataset(builder))
    raise DataError(name, f"has no conversations that kdc can read. Try {_CONVERSATION_SETS}.")


@dataclass(frozen=True)
class _Request:
    written: str
    name: str
    config: str | None
    split: str
    folder: str | None

    @classmethod
    def parse(cls, written: str) -> Self:
        bare = written.removeprefix("tfds:")
        written = f"tfds:{bare}"
        if not (match := _NAME.fullmatch(bare)):
            raise DataError(written, "expected tfds:NAME[/CONFIG][:SPLIT][@FOLDER], as in tfds:clinc150:test")
        name, config, split, folder = match.groups()
        return cls(written, name.lower().replace("-", "_"), config, split or "train", folder)

    def builder(self, record: type[Record]) -> tfds.core.DatasetBuilder:
        try:
            # `tfds.builder` would also search the community index, which is on Google Cloud Storage.
            builder = registered.imported_builder_cls(self.name)
        except registered.DatasetNotFoundError:
            known = _UTTERANCE_SETS if record is Utterance else _CONVERSATION_SETS
            raise DataError(self.written, f"no dataset is named {self.name}. Try {known}.") from None
        configs = [config.name for config in builder.BUILDER_CONFIGS]
        if self.config and self.config not in configs:
            raise DataError(self.written, f"no config {self.config}. It has {', '.join(configs) or 'none'}.")
        if issubclass(builder, Corpus):
            return builder(config=self.config or builder.config_for(record), folder=self.folder)
        if self.folder:
            raise DataError(self.written, "only kdc's own builders read a folder. Leave out @FOLDER.")
        with without_gcs():
            return builder(config=self.config)

    def dataset(self, builder: tfds.core.DatasetBuilder) -> tf.data.Dataset:
        self._prepare(builder)
        splits = builder.info.splits
        split = self.split if "dev" in splits else re.sub(r"\bdev\b", "validation", self.split)
        try:
            return builder.as_dataset(split=split, read_config=tfds.ReadConfig(try_autocache=False))
        except (ValueError, KeyError, AssertionError) as error:
            sizes = ", ".join(f"{name} ({info.num_examples:,})" for name, info in splits.items())
            raise DataError(
                self.written, f"no examples in the split {self.split}. It has {sizes}."
            ) from error

    def _prepare(self, builder: tfds.core.DatasetBuilder) -> None:
        remedy = ""
        if isinstance(builder, Corpus) and not self.folder:
            remedy = f"\nWith a copy of {builder.HOMEPAGE}, name it: {self.written}@FOLDER"
        show_bars = tqdm_utils._active and sys.stderr.isatty()
        bars = tfds.core.utils.temporary_assignment(tqdm_utils, "_active", show_bars)
        try:
            with without_gcs(), bars, redirect_stdout(sys.stderr):  # TFDS prints, and stdout is for results.
                builder.download_and_prepare()
        except NonMatchingChecksumError as error:
            raise DataError(self.written, f"the download does not match its checksum.{remedy}") from error
        # TFDS asserts that files which must be fetched by hand are there, and imports extras late.
        except (*DOWNLOAD_ERRORS, AssertionError, ImportError) as error:
            raise DataError(self.written, f"could not be prepared: {error}{remedy}") from error
