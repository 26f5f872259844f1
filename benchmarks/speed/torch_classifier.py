"""The paper recipe's classifier on PyTorch's `nn.LSTM`: bucketed, without packing, with fused Adam.

Its batches are tensors before the clock starts, while kdc's are text. Its embedding gradient is dense,
as at these vocabularies a sparse one with `SparseAdam` gains nothing.
"""

import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits, one_hot

from benchmarks.speed.measuring import pass_seconds
from benchmarks.speed.torch_training import padded, shared_dropout, stepper
from benchmarks.speed.workloads import CLASSIFIER_CORPORA, training_figures


class Classifier(nn.Module):
    def __init__(self, vocabulary, domains, word_width, units, hidden, dropout, alpha, **_):
        super().__init__()
        self.dropout, self.alpha = dropout, alpha
        self.words = nn.Embedding(vocabulary, word_width)
        self.lstm = nn.LSTM(word_width, units, bidirectional=True)
        self.domains = nn.Embedding(domains, 2 * units)
        self.head = nn.Sequential(nn.Linear(4 * units, hidden), nn.SELU(), nn.Linear(hidden, domains))

    def forward(self, ids, rows, enabled, labels):
        """`ids` is `[time, batch]`. `rows` and `enabled` list the (row, enabled domain) pairs."""
        _, (last, _) = self.lstm(shared_dropout(self.words(ids), self.dropout))
        utterance, vectors = torch.cat(last.unbind(), 1), self.domains(enabled)
        attention = (utterance.index_select(0, rows) * vectors).sum(1)
        summary = torch.zeros_like(utterance).index_add(0, rows, attention.sigmoid()[:, None] * vectors)
        logits = self.head(torch.cat([utterance, summary], 1))
        main = binary_cross_entropy_with_logits(
            logits, one_hot(labels, logits.shape[1]).float(), reduction="sum"
        )
        own = binary_cross_entropy_with_logits(attention, (enabled == labels[rows]).float(), reduction="sum")
        return (main + self.alpha * own) / len(labels)


def tensors(batch):
    ids, enabled, labels = zip(*batch, strict=True)
    pairs = torch.tensor([(row, domain) for row, some in enumerate(enabled) for domain in some])
    return padded(ids).T.contiguous(), *pairs.T.contiguous(), torch.tensor(labels)


def training(bench):
    figures = {}
    for corpus in CLASSIFIER_CORPORA:
        work = bench.handover("kdc_training:classifier_batches", corpus)
        step = stepper(Classifier(**work["sizes"]), work["sizes"]["learning_rate"])
        seconds = pass_seconds(step, list(map(tensors, work["batches"])), bench.repeats)
        figures |= training_figures(corpus, work, seconds)
    return figures
