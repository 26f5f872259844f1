"""kdc's answers, from a live model and from the signatures of its SavedModel."""

from dataclasses import asdict

import tensorflow as tf

import kdc
from benchmarks.speed.kdc_training import pieces_of
from benchmarks.speed.workloads import dialogue_figures, prompts, routing_figures
from kdc.records import Utterance
from kdc.text.characters import END, RESERVED


def _signature(loaded, name):
    """A signature as a function from lists of strings to arrays."""
    signature = loaded.signatures[name]

    def ask(**inputs):
        outputs = signature(**{key: tf.constant(strings) for key, strings in inputs.items()})
        return {key: values.numpy() for key, values in outputs.items()}

    return ask


def route_savedmodel(bench):
    loaded = tf.saved_model.load(bench.export("router"))
    ask = _signature(loaded, "serving_default")

    def many(rows):
        return ask(text=[row["text"] for row in rows], enabled=["\n".join(row["enabled"]) for row in rows])

    return routing_figures(bench, lambda row: many([row]), many)


def route_python(bench):
    model = kdc.load(bench.model("router"))
    return routing_figures(
        bench,
        lambda row: model.route(**row),
        lambda rows: list(model.route_all(Utterance(**row) for row in rows)),
    )


def reply_savedmodel(bench):
    loaded = tf.saved_model.load(bench.export("speaker"))
    reply, rank = _signature(loaded, "reply"), _signature(loaded, "rank")
    return dialogue_figures(
        bench,
        lambda turns: reply(conversation=["\n".join(turns)]),
        lambda turns, candidates: rank(conversation=["\n".join(turns)], candidates=["\n".join(candidates)]),
    )


def reply_python(bench):
    model = kdc.load(bench.model("speaker"))
    return dialogue_figures(bench, model.reply, model.rank)


def speaker_facts(bench):
    """The model's sizes and vocabulary, and the steps that it takes over each reply, the end included."""
    model = kdc.load(bench.model("speaker"))
    talks = [tuple(talk) for some in prompts(bench)[0].values() for talk in some]
    replies = pieces_of(model, [model.reply(talk) for talk in talks])
    return {
        "sizes": asdict(model.settings) | {"vocabulary": model.tokenizer.size, "end": END},
        "pieces": [*RESERVED, *model.tokenizer.pieces],
        "steps": {talk: len(reply) + 1 for talk, reply in zip(talks, replies, strict=True)},
    }
