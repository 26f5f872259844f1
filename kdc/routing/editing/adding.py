"""Adding domains and examples to a router."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from kdc.errors import KdcError
from kdc.layers.tokenizer import Tokenizer
from kdc.records import Tool, Utterance
from kdc.routing.dataset import one_label_each
from kdc.routing.editing.domains import Domains, require_editable
from kdc.routing.editing.tools import add_to_tools
from kdc.routing.finalizing import mark_small_talk
from kdc.routing.heads import EDGE
from kdc.routing.initialization.names import name_examples
from kdc.routing.initialization.statistics import Statistics, collect_statistics
from kdc.routing.initialization.vocabulary import missing_characters
from kdc.routing.tools.descriptions import as_examples, checksum
from kdc.routing.tools.names import ToolNames
from kdc.text.characters import UNKNOWN
from kdc.text.noise import meaningful_signs
from kdc.text.vocabulary import count_words, learn_pieces

_SAMPLES = 16  # For each old domain.
_OLD_WEIGHT = 3.0  # Of an old domain, beside a new one.
_ANCHOR = 0.5  # How firmly a new vector is held to the mean of its examples.
_STEPS = 100
_ANSWERED = 0.8  # The `in_scope` from which a word on its own means something to the old model.
_MOST_PIECES = 30_000


def add_domains(model: Any, rows: Sequence[Utterance], tools: Sequence[Tool]) -> Any:
    """See `DomainClassifier.add`."""
    require_editable(model, "be added to")
    domains, tools = Domains(model), [_as_known(tool, model, logged=bool(rows)) for tool in tools]
    changed = [tool for tool in tools if domains.tools.get(tool.domain) != checksum(tool)]
    domains.tools |= {tool.domain: checksum(tool) for tool in tools}
    names = ToolNames([*domains.names, *domains.tools], domains.tools)
    rows = list(map(names.resolved, one_label_each(rows)))
    described = [row for tool in changed for row in as_examples(tool)]
    statistics = collect_statistics([*rows, *described])
    if not (statistics.domains or tools):
        raise KdcError("There are no tools and no rows that are in scope, so there is nothing to add.")
    domains.append(new := sorted(set(statistics.domains) - set(domains.names)))
    vocabulary = {"pieces": missing_pieces(model, statistics), "signs": _needed_signs(rows)}
    if model.backbone.tools:
        undescribed = [Tool(name) for name in new if name not in domains.tools]
        return add_to_tools(domains, [*changed, *undescribed], rows, vocabulary)
    return _add_examples(domains, [*rows, *described], statistics._replace(domains=new), vocabulary)


def _as_known(tool: Tool, model: Any, logged: bool) -> Tool:
    """Under the model's name for it. Outside a log, a bare name with another text may be another tool."""
    server, _, name = (domain := model.tool_names.resolve(tool.domain)).partition("/")
    is_bare = domain.endswith(f"/{tool.domain}")
    if domain == tool.domain or (
        is_bare and not logged and model.preprocessor.tools[domain] != checksum(tool)
    ):
        return tool
    return replace(tool, name=name, server=server)


def _add_examples(
    domains: Domains, rows: list[Utterance], statistics: Statistics, vocabulary: dict[str, Any]
) -> Any:
    """Each new domain, which the statistics name, gets a vector. So does an old one that missed examples."""
    model, count = domains.model, len(domains.model.domains)
    old = [row for row in rows if row.label in model.tool_names.domains]
    routes = model.route_all(old, top=1) if old else []
    missed = {row for row, route in zip(old, routes, strict=True) if route.domain != row.label}
    corrected = sorted(domains.numbers(names := {str(row.label) for row in missed}))
    if not (learners := [*range(count, len(domains.names)), *corrected]):
        return domains.build()
    known = np.r_[domains.arrays["vectors"][:count], domains.extra_vectors]
    domains.add_vectors(corrected, np.zeros((len(corrected), known.shape[1])))
    grown = domains.build(**vocabulary)

    rows = [row for row in rows if row in missed or row.label not in names]
    rows += [] if model.settings.transformer_shape else without_rare_words(grown.tokenizer, rows)
    if model.settings.label_names and statistics.domains:
        rows += name_examples(statistics, grown.tokenizer)
    _, examples, labels, _ = grown.infer(rows, split=False)
    places = {number: place for place, number in enumerate(learners)}
    wanted = np.array([places.get(label, -1) for label in labels])

    vectors, centres = domains.arrays["vectors"], domains.arrays["centres"]
    usual = np.where(centres.any(1, keepdims=True), centres, 0.7 * vectors)  # A checkpoint has none yet.
    found = _fit_vectors(known, usual[:count], examples, wanted, model.settings.sharpness)
    vectors[count:], domains.extra_vectors[len(known) - count :] = np.split(found, [len(vectors) - count])
    centres[count:] = tf.math.unsorted_segment_mean(examples, labels - count, len(centres) - count)
    domains.write(grown.backbone)
    for number, place in places.items() if grown.backbone.prototypes else ():
        grown.backbone.prototypes.include(number, examples[wanted == place])
    mark_small_talk(grown)
    return grown


def _poorly_read(tokenizer: Tokenizer, words: Iterable[str]) -> set[str]:
    """The words that the vocabulary cannot read, or can only spell out."""
    cuts = zip(listed := list(words), tokenizer(listed).numpy(), strict=True)
    return {word for word, ids in cuts if UNKNOWN in ids or 2 * np.count_nonzero(ids) >= max(len(word), 3)}


def without_rare_words(tokenizer: Tokenizer, rows: Sequence[Utterance]) -> list[Utterance]:
    """Further examples: the rows less their spelled-out words, whose letters outweigh the other words."""
    rare = _poorly_read(tokenizer, {f" {word}" for row in rows for word in row.text.split()})
    texts = (" ".join(word for word in row.text.split() if f" {word}" not in rare) for row in rows)
    return [
        replace(row, text=text) for row, text in zip(rows, texts, strict=True) if text not in ("", row.text)
    ]


def _needed_signs(rows: Sequence[Utterance]) -> str:
    """Lone characters, and only those emoji that tell labels apart, as they change old answers too."""
    alike = defaultdict[tuple[str, ...], list[Utterance]](list)
    for row in rows:
        alike[tuple(re.findall(r"\w+", row.text.casefold()))].append(row)
    unclear = [row for same in alike.values() if len({row.label for row in same}) > 1 for row in same]
    return meaningful_signs(row.text for row in [*unclear, *(row for row in rows if row.text.isascii())])


def missing_pieces(model: Any, statistics: Statistics) -> list[str]:
    """Pieces for what the model cannot read. Any others would change the old domains' answers."""
    tokenizer, known = model.tokenizer, set(model.tokenizer.pieces)
    words = count_words(statistics.texts.items())
    if model.settings.denoise:  # A pretrained vocabulary has parts for any word in its own scripts.
        missing = missing_characters(words, tokenizer.pieces)
        return [each for each in missing if re.fullmatch("[LM].|So", unicodedata.category(each[0]))]
    poor = sorted(_poorly_read(tokenizer, words.counts))
    routes = zip(poor, model.route_all(map(Utterance, poor)), strict=True)
    wanted = [word for word, route in routes if not model.trained or route.in_scope < _ANSWERED]
    words = words._replace(counts=Counter({word: words.counts[word] for word in wanted}))
    # No longer parts of words are taken, as they would change how the old domains' words are cut.
    pieces = learn_pieces(words, _MOST_PIECES)
    return [
        piece for piece in pieces if piece not in known and (piece in words.counts or len(piece.strip()) == 1)
    ]


def _fit_vectors(
    old: np.ndarray, centres: np.ndarray, examples: np.ndarray, labels: np.ndarray, sharpness: float
) -> np.ndarray:
    """Return a unit vector for each new domain.

    The old domains' requests are simulated by their centres, scattered as the new examples scatter
    about their own. The new vectors must win their examples, and leave those samples alone.

    Args:
        old: The old domains' vectors.
        centres: The mean of each old domain's unit utterance vectors.
        examples: Unit utterance vectors.
        labels: Which new domain each belongs to, from 0, or a negative number for none of them.
        sharpness: The head's.
    """
    count, random = labels.max() + 1, np.random.default_rng(0)
    means = np.stack([examples[labels == label].mean(0) for label in range(count)])
    scatter = examples[labels >= 0] - means[labels[labels >= 0]]
    samples = np.repeat(centres, _SAMPLES, 0)
    samples += scatter[random.integers(len(scatter), size=len(samples))]
    points = sharpness * keras.utils.normalize(np.concatenate([examples, samples]))
    wanted = tf.one_hot(np.pad(np.maximum(labels + 1, 0), (0, len(samples))), count + 1)
    # Column 0 stands for the old domains, and for "out of scope".
    sizes = np.bincount(labels[labels >= 0])
    weights = np.r_[
        1 / np.where(labels >= 0, sizes[labels.clip(0)], sizes.mean()),
        np.full(len(samples), _OLD_WEIGHT / _SAMPLES),
    ]
    best_old = np.concatenate(
        [np.max(part @ old.T, 1) for part in np.array_split(points, len(points) // 4096 + 1)]
    )
    best_old = np.maximum(best_old, sharpness * EDGE)[:, None]

    start = keras.utils.normalize(means - centres.mean(0))
    vectors, optimizer = keras.Variable(start, dtype="float32"), keras.optimizers.Adam(0.005)

    @tf.function(autograph=False)
    def step() -> None:
        with tf.GradientTape() as tape:
            unit = tf.math.l2_normalize(vectors, 1)
            logits = tf.concat([best_old, tf.matmul(points, unit, transpose_b=True)], 1)
            loss = tf.reduce_sum(
                weights.astype("float32") * tf.nn.softmax_cross_entropy_with_logits(wanted, logits)
            )
            loss += _ANCHOR * tf.reduce_sum(tf.square(unit - start))
        optimizer.apply(tape.gradient(loss, [vectors]), [vectors])

    for _ in range(_STEPS):
        step()
    return keras.utils.normalize(vectors.numpy())
