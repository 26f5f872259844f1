"""From training rows to a router that is ready for `fit`."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np
from keras.utils import normalize

from kdc.errors import KdcError
from kdc.records import Utterance
from kdc.routing.cache import VectorCache
from kdc.routing.initialization import distillation, weights
from kdc.routing.initialization.encoding import TextEncoder
from kdc.routing.initialization.names import name_examples, name_words
from kdc.routing.initialization.pretrained import MULTILINGUAL, choose_encoder, open_encoder
from kdc.routing.initialization.statistics import Statistics, collect_statistics
from kdc.routing.initialization.vocabulary import build_vocabulary, missing_characters, training_texts
from kdc.routing.settings import AUTO, TRANSFORMER, RouterSettings, choose_settings
from kdc.text.noise import meaningful_signs
from kdc.text.vocabulary import WordCounts, count_words
from kdc.training.progress import LogProgress
from kdc.training.strategy import default_scope

log = logging.getLogger(__name__)

_DICTIONARY = 20_000  # The most words that typos are corrected to.
_BATCH_PIECES = 4_000
_USUAL_LENGTH = 300  # Characters, past which a request is read in parts whatever the training texts are like.


def build_router(
    kind: Any,
    rows: Sequence[Utterance],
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
    statistics = collect_statistics(rows)
    settings = choose_settings(recipe, len(rows), len(statistics.texts), changes, vectors is not None)
    if not statistics.domains:
        raise KdcError("The training data has no rows that are in scope.")
    fields = ["text"]
    fields += ["enabled"] * statistics.has_enabled
    fields += ["history"] * bool(settings.history_turns and statistics.has_history)
    settings = _suited_to_texts(settings, statistics, "history" in fields)

    texts = training_texts(statistics, settings)
    words = count_words(texts.items())
    arguments = {"domains": statistics.domains, "fields": fields}
    if settings.denoise:  # After a question, a digit or a letter may be the answer.
        answers = "0123456789abcdefghijklmnopqrstuvwxyz" * ("history" in fields)
        signs = meaningful_signs([*statistics.texts, *answers])
        arguments |= {"dictionary": _dictionary(words, statistics.domains), "signs": signs}  # type: ignore[dict-item]

    def new_model(pieces: Sequence[str], settings: RouterSettings) -> Any:
        with default_scope(settings.batch_size):
            model = kind(pieces, settings=settings, **arguments)
        if settings.label_names:
            model.preprocessor.set_name_examples(name_examples(statistics, model.tokenizer))
        return model

    if settings.encoder == TRANSFORMER:
        if "batch_size" not in changes and settings.transformer_rate:
            settings = settings.but(batch_size=min(settings.batch_size, _rows_that_fit(statistics, settings)))
        source = open_encoder(settings.pretrained or "")
        added = missing_characters(words, source.pieces)
        model = new_model([*source.pieces, *added], settings.but(transformer_shape=source.shape))
        source.load_into(model.backbone.encoder)
        cache = model.preprocessor.cache = source.caches[tuple(added)]

        def encode(texts: Sequence[str]) -> np.ndarray:
            ids = model.preprocessor(list(texts), split=False)
            return cache.encode(model.backbone.encoder, ids["token_ids"].numpy())[ids["text"]]

        model.examples = weights.initialize_head(model, rows, statistics, encode)
        return model

    encoder = None
    if settings.synthetic_texts and settings.pretrained:
        teacher = teacher or _trained_teacher(kind, rows, settings)
        encoder = TextEncoder(teacher.tokenizer, teacher.backbone.encoder, VectorCache())
    elif settings.pretrained:
        encoder = TextEncoder.pretrained(settings.pretrained)
    vocabulary = build_vocabulary(list(texts), words, settings, encoder, vectors)
    if vectors is not None:
        settings = settings.but(word_width=len(next(iter(vocabulary.vectors.values()))))
    model = new_model(vocabulary.pieces, settings)
    model.preprocessor.set_words(words.counts)
    model.preprocessor.set_embedding_targets(vocabulary.text_vectors)
    weights.initialize_word_vectors(model.backbone, vocabulary.vectors_by_id)
    if settings.head == "matching":
        model.examples = weights.initialize_head(model, rows, statistics, weights.bag_encoder(model))
    if encoder and settings.synthetic_texts:
        count = min(settings.synthetic_texts, 100 * len(texts))
        ids = distillation.make_up_texts(encoder, model.preprocessor, list(texts), count)
        targets = distillation.teacher_vectors(encoder, model.preprocessor, ids) @ vocabulary.axes
        model.preprocessor.set_synthetic_texts(ids, normalize(targets), len(rows))
        if teacher.domains == model.domains:
            taught = teacher.backbone.head.attention.vectors.numpy()
            model.backbone.head.attention.vectors.assign(normalize(taught @ vocabulary.axes))
    return model


def _suited_to_texts(settings: RouterSettings, statistics: Statistics, with_history: bool) -> RouterSettings:
    """With the pretrained encoder chosen, and the length from which a request is read in parts."""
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
    # Plenty of examples teach how whole requests are worded, and a part has no history of its own.
    if settings.split_above == 0 and (with_history or not settings.prototypes):
        longest = np.quantile(list(map(len, statistics.texts)), 0.995)
        settings = settings.but(split_above=min(int(longest), _USUAL_LENGTH))
    return settings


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
