"""kdc's training through `fit`, from text, and the same rows as numbers for the peers."""

import random
import time
from dataclasses import asdict
from statistics import median

import keras
import numpy as np
import tensorflow as tf

import kdc
from benchmarks.speed import arithmetic
from benchmarks.speed.workloads import (
    CLASSIFIER_CORPORA,
    DIALOGUE_CORPORA,
    FINE_TUNING_BATCH,
    FINE_TUNING_CORPORA,
    batched,
    fine_tuning_rows,
    training_figures,
)
from kdc.text.characters import END
from kdc.training.datasets import bucketed

_CLASSIFIER_STEPS = 32  # In a timed pass.
_CONVERSATIONS = 128


def classifier(bench, teacher):
    return _figures(bench, CLASSIFIER_CORPORA, lambda corpus: _classifier(bench, corpus, teacher))


def transformer(bench):
    """The default recipe without its perturbation, which the peer lacks and which doubles the work."""
    figures = {}
    for corpus in FINE_TUNING_CORPORA:
        rows = kdc.read_utterances(fine_tuning_rows(bench, corpus))
        plain = {"adversarial": 0.0, "label_names": False, "batch_size": FINE_TUNING_BATCH}
        model = kdc.DomainClassifier.from_examples(rows, **plain)
        seconds = _epoch_seconds(model, model.dataset(rows, shuffle=True), bench.repeats)
        figures[f"{corpus}, utterances/s"] = len(rows) / seconds
    return figures


def dialogue(bench):
    return _figures(bench, DIALOGUE_CORPORA, lambda corpus: _dialogue(bench, corpus))


def classifier_batches(bench, corpus):
    return _classifier(bench, corpus, teacher=False)[2]


def dialogue_batches(bench, corpus):
    return _dialogue(bench, corpus)[2]


def _figures(bench, corpora, set_up):
    figures = {}
    for corpus in corpora:
        model, dataset, work = set_up(corpus)
        figures |= training_figures(corpus, work, _epoch_seconds(model, dataset, bench.repeats))
    return figures


def _epoch_seconds(model, dataset, repeats):
    """The first epoch traces, and has no teacher yet. Repeating the data keeps its pipeline running."""
    ends = []
    clock = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: ends.append(time.perf_counter()))
    model.fit(
        dataset.repeat(1 + repeats),
        steps_per_epoch=len(dataset),
        epochs=1 + repeats,
        callbacks=[clock],
        verbose=0,
    )
    return median(np.diff(ends))


def pieces_of(model, texts):
    return [row[row > 0].tolist() for row in model.tokenizer(tf.constant(texts)).numpy()]


def _classifier(bench, corpus, teacher):
    """The paper's recipe. The peer's batches are bucketed by their exact number of pieces."""
    every = list(kdc.read_utterances(bench.file(corpus, CLASSIFIER_CORPORA[corpus])))[
        : bench.size(None, 2000)
    ]
    model = kdc.DomainClassifier.from_examples(every, "paper", distilled=teacher)
    settings, numbers = model.settings, {name: number for number, name in enumerate(model.domains)}
    rows = random.Random(0).sample(every, bench.size(_CLASSIFIER_STEPS) * settings.batch_size)
    pieces = pieces_of(model, [row.text for row in rows])
    examples = [
        (ids, [numbers[name] for name in row.enabled if name in numbers], numbers[row.label])
        for ids, row in zip(pieces, rows, strict=True)
    ]
    lengths = np.array([len(ids) for ids in pieces])
    order = bucketed(lengths, settings.batch_size, np.random.default_rng(0))
    work = {
        "unit": "utterances",
        "count": len(rows),
        "flops": arithmetic.classifier_flops(settings, len(numbers), len(rows), int(lengths.sum())),
        "sizes": asdict(settings) | {"vocabulary": model.tokenizer.size, "domains": len(numbers)},
        "batches": batched([examples[number] for number in order], settings.batch_size),
    }
    return model, model.dataset(rows, shuffle=True), work


def _dialogue(bench, corpus):
    """The `abdcs` variant without kdc's additions, as the peer has it. That is given kdc's own batches."""
    every = list(kdc.read_conversations(bench.file(corpus, DIALOGUE_CORPORA[corpus])))[
        : bench.size(3000, 100)
    ]
    model = kdc.DialogueModel.from_examples(
        every, variant="abdcs", overlap=False, source_weight=0.0, batch_size=16, patience=None
    )
    dataset = model.dataset(random.Random(0).sample(every, bench.size(_CONVERSATIONS, 16)), shuffle=True)
    batches = [
        [[[*ids, END] for ids in pieces_of(model, text.split(b"\n"))] for text in features["conversation"]]
        for features, _ in dataset.as_numpy_iterator()
    ]
    lengths = [len(turn) for batch in batches for talk in batch for turn in talk]
    work = {
        "unit": "tokens",
        "count": sum(lengths),
        "flops": arithmetic.dialogue_flops(model.settings, model.tokenizer.size, len(lengths), sum(lengths)),
        "sizes": asdict(model.settings) | {"vocabulary": model.tokenizer.size, "end": END},
        "batches": batches,
    }
    return model, dataset, work
