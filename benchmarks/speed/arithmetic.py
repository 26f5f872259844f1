"""The machine's arithmetic limit, and the arithmetic that training needs.

The counts are of the plain models' matrix products, with no padding and none of kdc's savings. A weight
costs two operations going forward, and four going back.
"""

import numpy as np

from benchmarks.speed.measuring import CORES, seconds_of

_PER_WEIGHT = 6
_GATES = 3  # The forget gate is coupled to the input gate.


def limit(bench):
    """The best float32 matrix product of NumPy and PyTorch."""
    import torch

    torch.set_num_threads(CORES)
    size = bench.size(2048, 256)
    matrix = np.random.default_rng(0).random((size, size), np.float32)
    jobs = ((torch.matmul, torch.from_numpy(matrix)), (np.matmul, matrix))
    best = min(seconds_of(product, each, each) for product, each in jobs for _ in range(2 * bench.repeats))
    return {"GFLOP/s": 2 * size**3 / best / 1e9}


def _lstm(inputs, units):
    return (inputs + units) * _GATES * units


def classifier_flops(settings, domains, utterances, tokens):
    per_token = 2 * _lstm(settings.word_width, settings.units)
    per_utterance = settings.hidden * (4 * settings.units + domains)
    return _PER_WEIGHT * (tokens * per_token + utterances * per_utterance)


def dialogue_flops(settings, vocabulary, turns, tokens):
    words, width, decoder = settings.word_width, 2 * settings.units, settings.decoder_units
    per_token = 2 * _lstm(words, settings.units) + _lstm(words, decoder) + words * (decoder + vocabulary)
    per_turn = width * (2 * settings.units + 3 * width + _GATES * decoder)
    return _PER_WEIGHT * (tokens * per_token + turns * per_turn)
