"""From training rows to a router that is ready for `fit`."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from os import PathLike
from string import ascii_lowercase, digits
from typing import Any

import numpy as np
from keras.utils import normalize

from kdc.errors import KdcError
from kdc.hub import MULTILINGUAL
from kdc.records import Tool, Utterance
from kdc.routing.cache import VectorCache
from kdc.routing.dataset import one_label_each
from kdc.routing.initialization import distillation, weights
from kdc.routing.initialization.encoding import TextEncoder
from kdc.routing.initialization.names import name_examples
from kdc.routing.initialization.pretrained import choose_encoder, open_encoder
from kdc.routing.initialization.statistics import Statistics, collect_statistics
from kdc.routing.initialization.tools import initialize_tools
from kdc.routing.initialization.vocabulary import (
    Vocabulary,
    build_vocabulary,
    missing_characters,
    training_texts,
)
from kdc.routing.settings import AUTO, RECIPES, TRANSFORMER, RouterSettings, choose_settings
from kdc.routing.tools.descriptions import as_examples, checksum, name_words
from kdc.routing.tools.names import ToolNames
from kdc.splitting import sample
from kdc.spool import Spool
from kdc.text.noise import meaningful_signs
from kdc.text.vocabulary import WordCounts, count_words
from kdc.training.progress import LogProgress
from kdc.training.strategy import default_scope

log = logging.getLogger(__name__)

_DICTIONARY = 20_000  # The most words that typos are corrected to.
_BATCH_PIECES = 4_000
# On a frozen transformer, where enabled sets or history are still to be learnt.
_CONTEXT_TRAINING = {"epochs": 10, "learning_rate": 0.003}
_SYNTHETIC_A_TEXT = 100  # The most for each training text.
_USUAL_LENGTH = 300  # Characters, past which a request is read in parts whatever the training texts are like.


def build_router(
    kind: Any,
    rows: Sequence[Utterance],
    tools: Sequence[Tool],
    recipe: str,
    vectors: str | PathLike[str] | None,
    teacher: Any,
    changes: dict[str, Any],
) -> Any:
    """See `DomainClassifier.from_examples`. `kind` is that class."""
    if teacher is not None:
        if recipe != "small" or getattr(getattr(teacher, "settings", None), "encoder", "") != TRANSFORMER:
            raise KdcError("`teacher` is for the `small` recipe, and must be a router with a transformer.")
        changes = changes | {"pretrained": teacher.settings.pretrained}
    given, names = one_label_each(rows), ToolNames(domains := [tool.domain for tool in tools], domains)
    if tools:
        given = Spool(chain(map(names.resolved, given), *map(as_examples, tools)))
    statistics = collect_statistics(given)
    settings = choose_settings(
        recipe,
        len(rows),
        len(statistics.texts),
        changes,
        vectors is not None,
        _mean_length(rows),
        bool(tools),
    )
    if not statistics.domains:
        raise KdcError("The training data has no rows that are in scope.")
    if tools and (others := sorted(set(statistics.domains) - names.domains)):
        log.warning(f"{len(others):,} labels, such as {others[0]!r}, are no tool's and have no description.")
    builder = _Builder(kind, given, tools, statistics, _suited_to_texts(settings, statistics, changes))
    if settings.word_match:
        return builder.with_descriptions()
    if settings.encoder == TRANSFORMER:
        return builder.with_transformer()
    if settings.synthetic_texts and settings.pretrained:
        return builder.distilled(teacher or _trained_teacher(kind, given, builder.settings))
    name = builder.settings.pretrained
    return builder.with_word_vectors(TextEncoder.pretrained(name) if name else None, vectors)[0]


class _Builder:
    def __init__(
        self,
        kind: Any,
        rows: Sequence[Utterance],
        tools: Sequence[Tool],
        statistics: Statistics,
        settings: RouterSettings,
    ) -> None:
        self.kind, self.rows, self.statistics, self.settings = kind, rows, statistics, settings
        self.tools = {tool.domain: tool for tool in tools}
        sources = training_texts(statistics, settings)
        self.texts, self.words = list(sources), count_words(sources.items())

    def with_descriptions(self) -> Any:
        domains = [*self.tools, *(name for name in self.statistics.domains if name not in self.tools)]
        self.statistics = self.statistics._replace(domains=domains, has_enabled=True, has_history=True)
        model = self._with_pretrained_weights()
        initialize_tools(model, [self.tools.get(name) or Tool(name) for name in domains])
        return model

    def with_transformer(self) -> Any:
        model = self._with_pretrained_weights()

        def encode(texts: Sequence[str]) -> np.ndarray:
            inputs, cache = model.preprocessor(list(texts), split=False), model.preprocessor.cache
            return cache.encode(model.backbone.encoder, inputs["token_ids"].numpy())[inputs["text"]]

        model.examples = weights.initialize_head(model, self.rows, self.statistics, encode)
        return model

    def _with_pretrained_weights(self) -> Any:
        source = open_encoder(self.settings.pretrained or "")
        added = missing_characters(self.words, source.pieces)
        model = self._new_model([*source.pieces, *added], transformer_shape=source.shape)
        source.load_into(model.backbone.encoder)
        model.preprocessor.cache = source.caches[tuple(added)]
        return model

    def with_word_vectors(
        self, encoder: TextEncoder | None, file: str | PathLike[str] | None = None
    ) -> tuple[Any, Vocabulary]:
        """They start from an encoder's vectors, from a file's, or at random."""
        vocabulary = build_vocabulary(self.texts, self.words, self.settings, encoder, file)
        width = self.settings.word_width if file is None else len(next(iter(vocabulary.vectors.values())))
        model = self._new_model(vocabulary.pieces, word_width=width)
        model.preprocessor.augmentation.set_words(self.words.counts)
        model.preprocessor.augmentation.set_embedding_targets(vocabulary.text_vectors)
        weights.initialize_word_vectors(model.backbone, vocabulary.vectors_by_id)
        if self.settings.head == "matching":
            model.examples = weights.initialize_head(
                model, self.rows, self.statistics, weights.bag_encoder(model)
            )
        return model, vocabulary

    def distilled(self, teacher: Any) -> Any:
        encoder = TextEncoder(teacher.tokenizer, teacher.backbone.encoder, VectorCache())
        model, vocabulary = self.with_word_vectors(encoder)
        count = min(self.settings.synthetic_texts, _SYNTHETIC_A_TEXT * len(self.texts))
        ids = distillation.make_up_texts(encoder, model.preprocessor, self.texts, count)
        targets = distillation.teacher_vectors(encoder, model.preprocessor, ids) @ vocabulary.axes
        model.preprocessor.augmentation.set_synthetic_texts(ids, normalize(targets), len(self.rows))
        if teacher.domains == model.domains:
            taught = teacher.backbone.head.attention.vectors.numpy()
            model.backbone.head.attention.vectors.assign(normalize(taught @ vocabulary.axes))
        return model

    def _new_model(self, pieces: Sequence[str], **changes: Any) -> Any:
        settings, statistics, noise = self.settings.but(**changes), self.statistics, dict[str, Any]()
        fields = ["text"]
        fields += ["enabled"] * statistics.has_enabled
        fields += ["history"] * bool(settings.history_turns and statistics.has_history)
        if settings.denoise:
            answers = (digits + ascii_lowercase) * ("history" in fields)  # To a question with choices.
            noise["signs"] = meaningful_signs([*statistics.texts, *answers])
            noise["dictionary"] = _dictionary(self.words, statistics.domains)
        with default_scope(settings.batch_size):
            tools = {name: checksum(tool) for name, tool in self.tools.items()}
            model = self.kind(pieces, statistics.domains, fields, settings, tools=tools, **noise)
        if not settings.word_match:
            named = name_examples(statistics, model.tokenizer) if settings.label_names else []
            model.preprocessor.name_examples = Spool(chain(named, *map(as_examples, self.tools.values())))
        return model


def _suited_to_texts(
    settings: RouterSettings, statistics: Statistics, changes: dict[str, Any]
) -> RouterSettings:
    """With the pretrained encoder chosen, and all else that the user left open and the texts decide."""
    if settings.pretrained is None:
        return settings
    reason = ""
    if settings.pretrained == AUTO:
        settings = settings.but(pretrained=choose_encoder(sorted(statistics.texts)))
        reason = ", as much of the data is not English" * (settings.pretrained == MULTILINGUAL)
    if settings.encoder == TRANSFORMER:
        state = "fine-tuned" if settings.transformer_rate else "frozen"
        log.info(f"The encoder is {settings.pretrained}, {state}{reason}.")
    else:
        log.info(f"The encoder is a {settings.encoder} that learns from {settings.pretrained}{reason}.")
    if settings.word_match:
        return settings
    suited: dict[str, Any] = {}
    # Plenty of examples teach how whole requests are worded, and a part has no history of its own.
    if settings.denoise and (statistics.has_history or not settings.prototypes):
        suited["split_above"] = min(int(np.quantile(list(map(len, statistics.texts)), 0.995)), _USUAL_LENGTH)
    if settings.encoder == TRANSFORMER and settings.transformer_rate:
        suited["batch_size"] = min(settings.batch_size, _rows_that_fit(statistics, settings))
    elif settings.encoder == TRANSFORMER and (statistics.has_enabled or statistics.has_history):
        suited |= _CONTEXT_TRAINING
    return settings.but(**{name: value for name, value in suited.items() if name not in changes})


def _mean_length(rows: Sequence[Utterance]) -> float:
    """Of what a transformer reads of a row, in characters."""
    some = (rows[number] for number in sample(range(len(rows)), 1_000, 0))
    read = ((row.text, *row.history[-RECIPES["best"].history_turns :]) for row in some)
    return sum(min(len(text), 512) for texts in read for text in texts) / min(max(len(rows), 1), 1_000)


def _rows_that_fit(statistics: Statistics, settings: RouterSettings) -> int:
    """In a transformer's batch, whose every piece takes about half a megabyte in training."""
    texts = [*statistics.texts, *statistics.turns]
    pieces = min(np.quantile([len(text.encode()) for text in texts], 0.99) / 4, 128) + 2
    return max(int(_BATCH_PIECES / pieces / (1 + settings.history_turns * statistics.has_history)), 4)


def _dictionary(words: WordCounts, domains: Sequence[str]) -> list[str]:
    """The words that typos are corrected to, commonest first: those that a model may hold."""
    counts = Counter({word: count for word, count in words.counts.items() if words.is_shared(word)})
    counts.update(f" {word}" for name in domains for word in name_words(name).split())
    plain = (word for word in counts if re.fullmatch(" ([a-z]{2,30}|a|i)", word))
    return sorted(plain, key=lambda word: (-counts[word], word))[:_DICTIONARY]


def _trained_teacher(kind: Any, rows: Sequence[Utterance], settings: RouterSettings) -> Any:
    same = {name: getattr(settings, name) for name in ("pretrained", "seed", "history_turns")}
    teacher = kind.from_examples(rows, encoder=TRANSFORMER, **same)
    teacher.fit(rows, verbose=0, callbacks=[LogProgress("Training the teacher")])
    return teacher
