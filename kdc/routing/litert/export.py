"""Converting a router's backbone, and checking the result against the router."""

import contextlib
import io
import json
from collections.abc import Callable
from operator import attrgetter
from os import PathLike
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import tensorflow as tf

from kdc.errors import ModelError
from kdc.formats import FORMAT
from kdc.ops.gradients import forward_only
from kdc.ops.plain import plain_ops
from kdc.records import Tool, Utterance
from kdc.routing.litert.runtime import TOKENIZER, LiteRuntime
from kdc.routing.litert.tokenizer_file import to_tokenizers
from kdc.routing.predictor import RouterPredictor
from kdc.routing.signatures import match_tools, rank
from kdc.routing.tools.descriptions import TERMS, name_words
from kdc.routing.tools.matching import find_synonyms
from kdc.serving.export import replacing_export
from kdc.serving.versions import LITERT_METADATA

_CHECKED = 64  # Requests.
_MOST_DRIFT = 0.05  # Of a score or an `in_scope`, on average. Rounding to int8 moves them by far less.


def export_litert(model: Any, path: str | PathLike[str]) -> Path:
    """Write the folder at this very path, whole or not at all."""
    with replacing_export(path) as (target, draft):
        draft.mkdir()
        for name, (function, specs) in (functions := _functions(_convertible(model))).items():
            (draft / f"{name}.tflite").write_bytes(_converted(function, specs))
        to_tokenizers(model.tokenizer).save(str(draft / TOKENIZER))
        metadata = {"format": FORMAT, "model": type(model).__name__} | model.metadata
        metadata |= {"models": list(functions), "text": model.preprocessor.text_settings}
        metadata["transformer"] = bool(model.settings.transformer_shape)
        (draft / LITERT_METADATA).write_text(json.dumps(metadata))
        _check(model, RouterPredictor.of(LiteRuntime(draft, metadata), metadata))
    return target


def _convertible(model: Any) -> Any:
    """A copy whose bonus has no exact zero, as the converter crashes on folding a product with one."""
    if (bonus := (copy := model.copy()).backbone.head.bonus) is not None:
        bonus.assign(bonus.numpy() + 1e-12)
    return copy


def _functions(model: Any) -> dict[str, tuple[Callable[..., Any], dict[str, tf.TensorSpec]]]:
    """The encoder is a model of its own, as its shapes follow from its input's and so suit XNNPACK."""
    backbone, lists, numbers = (
        model.backbone,
        tf.TensorSpec([None, None], tf.int32),
        tf.TensorSpec([None], tf.int32),
    )
    vectors = tf.TensorSpec([None, backbone.width])
    read = {"texts": vectors, "token_ids": lists, "text": numbers, "history": lists, "parts": lists}
    options = {"top": tf.TensorSpec([], tf.int32), "limited": tf.TensorSpec([], tf.bool)}

    def answer(listed: Any, allowed: Any, top: Any, limited: Any, **inputs: Any) -> Any:
        inputs["enabled"] = (
            allowed if "enabled" in model.preprocessor.fields else -tf.ones_like(allowed[:, :1])
        )
        return rank(backbone, inputs, listed, allowed, top, limited)

    def match(vectors: Any, terms: Any, weights: Any, **inputs: Any) -> Any:
        return match_tools(backbone, inputs, vectors, terms, weights)

    functions: dict[str, Any] = {
        "encoder": (
            lambda **inputs: {"texts": backbone.encode(backbone.embed(inputs))},
            {"token_ids": lists},
        ),
        "answer": (answer, read | {"listed": lists, "allowed": lists} | options),
    }
    if backbone.tools:
        sparse = {"terms": tf.TensorSpec([None, TERMS], tf.int32), "weights": tf.TensorSpec([None, TERMS])}
        functions["match"] = match, read | {"vectors": vectors} | sparse
        table = backbone.encoder.word_vectors
        functions["synonyms"] = lambda pieces: find_synonyms(table, pieces), {"pieces": numbers}
    return functions


def _converted(function: Callable[..., Any], specs: dict[str, tf.TensorSpec]) -> bytes:
    named = {name: tf.TensorSpec.from_spec(spec, name) for name, spec in specs.items()}
    with forward_only(), plain_ops():
        traced = tf.function(lambda **given: function(**given), autograph=False).get_concrete_function(
            **named
        )
    holder = tf.Module()
    holder.weights = traced.variables
    converter = tf.lite.TFLiteConverter.from_concrete_functions([traced], holder)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    with contextlib.redirect_stdout(io.StringIO()):
        return converter.convert()


def _check(model: Any, exported: RouterPredictor) -> None:
    """On requests that are made of the domains' names and the commonest words, as a model holds no texts."""
    random, domains = Random(0), model.domains
    words = [piece for piece in model.tokenizer.pieces if piece[0] == " " and piece[2:]][:500] or [" a"]

    def text() -> str:
        return name_words(random.choice(domains)) + "".join(
            random.choices(words, k=random.choice([0, 2, 20]))
        )

    rows = [
        Utterance(text(), None, random.choices(domains, k=n % 4), [text() for _ in range(n % 3)])
        for n in range(_CHECKED)
    ]

    def scores(router: Any) -> list[np.ndarray]:
        """Each row's `in_scope`, its score for every domain, and those of some tools, of which one is new."""
        routes, tools = (
            list(router.route_all(rows, top=len(domains))),
            [Tool(domains[0]), Tool("new", rows[0].text)],
        )
        found = [np.array([[route.in_scope] for route in routes])]
        found += [
            np.array(
                [[each.score for each in sorted(route.ranked, key=attrgetter("domain"))] for route in routes]
            )
        ]
        if "match" in router.runtime:
            found += [
                np.array([router._score_tools([row], tools) for row in rows[:4]]) / model.settings.sharpness
            ]
        return found

    drift = np.max(
        [np.abs(live - own).max(1).mean() for live, own in zip(scores(model), scores(exported), strict=True)]
    )
    if not drift <= _MOST_DRIFT:
        raise ModelError(
            f"As a LiteRT model its scores would be off by {drift:.2f}, so nothing was written. "
            "Export it as a SavedModel."
        )
