"""The time of a training step, in a plain script and without each of the hand-written parts.

    python -m benchmarks.steps DATA

Each variant runs in its own process. They take turns, an epoch each, so that a busy moment slows them alike.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path
from statistics import median
from unittest import mock

import kdc
from kdc.cli.quiet import ENVIRONMENT

ROUNDS = 7
COMMON = ("commands", "plain script", "padded LSTM", "derived LSTM gradient")
VARIANTS = {
    "router": COMMON,
    "abdcs": (*COMMON, "derived softmax gradient", "no micro-batches"),
    "linker": COMMON,
}


def change(variant):
    if variant != "plain script":
        os.environ.update(ENVIRONMENT)
    import tensorflow as tf

    def plain_softmax(targets, states, table, bias):
        logits = tf.matmul(states, table, transpose_b=True) + bias
        return tf.exp(-tf.nn.sparse_softmax_cross_entropy_with_logits(targets, logits))

    patches = {
        "padded LSTM": ("kdc.ops.padded_lstm.uses_xla", lambda: True),
        "derived LSTM gradient": ("kdc.ops.packed_lstm.scan", derived_scan),
        "derived softmax gradient": ("kdc.dialogue.backbone.probability_of", plain_softmax),
        "no micro-batches": ("kdc.dialogue.model.DialogueModel.micro_batched", False),
    }
    if variant in patches:
        mock.patch(*patches[variant]).start()


def derived_scan(cell, projected, sizes, mask=None):
    from kdc.ops import packed_lstm

    return packed_lstm._forward(packed_lstm._weights(cell), projected, sizes, mask, ())[0]


def set_up(kind, data):
    """A model, and the rows of one short epoch."""
    if kind == "router":
        rows = kdc.read_utterances(data / "clinc150/train.jsonl.gz")
        return kdc.DomainClassifier.from_examples(rows, pretrained=None), rows[::4]
    if kind == "abdcs":
        rows = list(islice(kdc.iter_conversations(data / "sgd-chat/train.jsonl.gz"), 2000))
        return kdc.DialogueModel.from_examples(rows, variant="abdcs"), rows[::20]
    rows = list(islice(kdc.iter_conversations(data / "ubuntu-irc/train"), 40))
    return kdc.ReplyLinker.from_examples(rows), rows[:12]


def train(kind, variant, data, pipe):
    change(variant)
    import keras

    class Clock(keras.callbacks.Callback):
        def on_epoch_begin(self, epoch, logs=None):
            pipe.recv()

        def on_train_batch_end(self, batch, logs=None):
            if not batch:
                self.start = time.perf_counter()
            elif batch == self.params["steps"] - 1:
                pipe.send(1000 * (time.perf_counter() - self.start) / batch)

    model, rows = set_up(kind, data)
    model.fit(rows, epochs=3 + ROUNDS, callbacks=[Clock()], verbose=0)


def measure(kind, data):
    """Milliseconds a step, and the median ratio to the commands' own."""
    context, pipes = multiprocessing.get_context("spawn"), {}
    for variant in VARIANTS[kind]:
        pipes[variant], theirs = context.Pipe()
        context.Process(target=train, args=(kind, variant, data, theirs), daemon=True).start()

    def epoch(pipe):
        pipe.send(None)
        return pipe.recv()

    rounds = [{variant: epoch(pipe) for variant, pipe in pipes.items()} for _ in range(2 + ROUNDS)][2:]
    for child in multiprocessing.active_children():
        child.kill()
    for variant in pipes:
        ratio = median(each[variant] / each["commands"] for each in rounds)
        print(
            f"{kind:<7} {variant:<25} {median(each[variant] for each in rounds):6.1f} ms  {ratio:.2f}×",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of corpora")
    data = parser.parse_args().data
    # Not through `common`, whose import would give the plain script the commands' environment.
    subprocess.run(
        [sys.executable, "-m", "benchmarks.corpora", data, "clinc150", "sgd-chat", "ubuntu-irc"], check=True
    )
    for kind in VARIANTS:
        measure(kind, data)
