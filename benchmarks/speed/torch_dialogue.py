"""ABDCS in PyTorch, with kdc's cell and sizes.

It steps over packed turns, projects each distinct piece once and each turn's context once, and runs both
directions of the encoder together. That trains faster than `nn.LSTM`'s fused kernel, which needs padding
and can share no projection. Its batches are tensors before the clock starts, while kdc's are text.
"""

from typing import NamedTuple

import torch
from torch import nn
from torch.nn.functional import cross_entropy, linear, pad

from benchmarks.speed.measuring import pass_seconds
from benchmarks.speed.torch_training import padded, shared_dropout, stepper
from benchmarks.speed.workloads import DIALOGUE_CORPORA, training_figures


class Packed(NamedTuple):
    """The pieces of some turns, step by step, and at each step the longest turn first."""

    ids: torch.Tensor
    backwards: torch.Tensor
    fed: torch.Tensor  # The piece before each.
    owners: torch.Tensor  # The turn of each.
    last: torch.Tensor  # Where each turn ends.
    sizes: list[int]

    @classmethod
    def of(cls, turns):
        """Each turn ends in the end piece, which also starts the decoder."""
        lengths = torch.tensor([len(turn) for turn in turns])
        order, ids = lengths.argsort(descending=True), padded(turns)
        real = torch.arange(ids.shape[1])[:, None] < lengths[order]
        (steps, ranks), sizes = real.nonzero().unbind(1), real.sum(1)
        owners, last = order[ranks], (sizes.cumsum(0) - sizes)[lengths - 1] + order.argsort()
        places = (steps, lengths[owners] - 1 - steps, (steps - 1) % lengths[owners])
        return cls(*(ids[owners, each] for each in places), owners, last, sizes.tolist())


class Cells(nn.Module):
    """Some coupled peephole cells that step together. Tensors are `[cells, rows, width]`."""

    def __init__(self, cells, inputs, units):
        super().__init__()
        self.kernel = nn.Parameter(torch.randn(cells, inputs, 3 * units) * inputs**-0.5)
        self.recurrent = nn.Parameter(torch.randn(cells, units, 3 * units) * 0.5 * units**-0.5)
        self.bias = nn.Parameter(torch.zeros(cells, 1, 3 * units))
        self.entering, self.showing = (nn.Parameter(torch.zeros(cells, 1, units)) for _ in range(2))

    def project(self, vectors):
        return vectors @ self.kernel + self.bias

    def advance(self, given, output, memory):
        entering, candidate, showing = torch.baddbmm(given, output, self.recurrent).chunk(3, 2)
        memory = memory.lerp(candidate.tanh(), entering.addcmul(self.entering, memory).sigmoid_())
        return showing.addcmul(self.showing, memory).sigmoid_() * memory.tanh(), memory

    def forward(self, projected, sizes):
        output = memory = projected.new_zeros(len(projected), sizes[0], self.recurrent.shape[1])
        outputs = []
        for size, given in zip(sizes, projected.split(sizes, 1), strict=True):
            if size < output.shape[1]:
                output, memory = output[:, :size], memory[:, :size]
            output, memory = self.advance(given, output, memory)
            outputs.append(output)
        return torch.cat(outputs, 1)


class Abdcs(nn.Module):
    def __init__(self, vocabulary, word_width, units, decoder_units, dropout, pace, **_):
        super().__init__()
        width, self.dropout, self.pace = 2 * units, dropout, pace
        self.words = nn.Parameter(torch.randn(vocabulary, word_width) * word_width**-0.5)
        self.encoder, self.decoder = Cells(2, word_width, units), Cells(1, word_width, decoder_units)
        self.key, self.query = nn.Linear(width, units, bias=False), nn.Linear(width, units)
        self.score = nn.Parameter(torch.randn(units) * units**-0.5)
        self.update = nn.Linear(3 * width, width)
        self.conditioning = nn.Linear(width, 3 * decoder_units, bias=False)
        self.readout = nn.Linear(decoder_units, word_width)
        self.bias = nn.Parameter(torch.zeros(vocabulary))

    def select(self, turns):
        """`C_t` for each of `[conversations, turns, width]`."""
        options = pad(turns, (0, 0, 1, 0))  # `D_0 = 0` comes first.
        keys, state, contexts = self.key(self.pace * options), options[:, 0], []
        for seen, turn in enumerate(turns.unbind(1), 1):
            scores = (keys[:, :seen] + self.query(self.pace * state)[:, None]).tanh() @ self.score
            contexts.append(torch.bmm(scores.softmax(1)[:, None], options[:, :seen])[:, 0])
            state = self.update(self.pace * torch.cat([state, turn, contexts[-1]], 1)).tanh()
        return torch.stack(contexts, 1)

    def logits(self, outputs):
        return linear(self.readout(outputs), self.words, self.bias)

    def forward(self, packed, slots, shape):
        """`slots` has each turn's place in the flattened `shape`, which is `[conversations, turns]`."""
        distinct, which = torch.stack([packed.ids, packed.backwards, packed.fed]).unique(return_inverse=True)
        words = shared_dropout(self.words.index_select(0, distinct)[None], self.dropout)
        both = torch.cat([which[0], which[1] + len(distinct)])
        projected = self.encoder.project(words).flatten(0, 1).index_select(0, both).unflatten(0, (2, -1))
        vectors = torch.cat(self.encoder(projected, packed.sizes).index_select(1, packed.last).unbind(), 1)

        turns = vectors.new_zeros(shape[0] * shape[1], vectors.shape[1]).index_copy(0, slots, vectors)
        contexts = self.select(turns.view(*shape, -1)).flatten(0, 1).index_select(0, slots)
        given = self.decoder.project(words)[0].index_select(0, which[2])
        given += self.conditioning(contexts).index_select(0, packed.owners)
        return cross_entropy(self.logits(self.decoder(given[None], packed.sizes).squeeze(0)), packed.ids)


def tensors(talks):
    longest = max(map(len, talks))
    slots = [row * longest + place for row, talk in enumerate(talks) for place in range(len(talk))]
    return Packed.of([turn for talk in talks for turn in talk]), torch.tensor(slots), (len(talks), longest)


def training(bench):
    figures = {}
    for corpus in DIALOGUE_CORPORA:
        work = bench.handover("kdc_training:dialogue_batches", corpus)
        step = stepper(Abdcs(**work["sizes"]), work["sizes"]["learning_rate"])
        seconds = pass_seconds(step, list(map(tensors, work["batches"])), bench.repeats)
        figures |= training_figures(corpus, work, seconds)
    return figures
