"""Replying and ranking with ABDCS in PyTorch, from text to text.

The weights are untrained, which costs the same, and a reply takes as many steps as kdc's has pieces.
"""

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from torch.nn.functional import cross_entropy, pad

from benchmarks.speed.measuring import CORES
from benchmarks.speed.torch_dialogue import Abdcs, Packed
from benchmarks.speed.workloads import dialogue_figures


class Speaker:
    """Reads a conversation once. Each piece's share of every cell's gates is in a table."""

    def __init__(self, sizes, pieces, steps):
        self.model, self.steps, self.end = Abdcs(**sizes), steps, sizes["end"]
        numbers = {piece[1:] if piece[0] == " " else f"##{piece}": n for n, piece in enumerate(pieces)}
        tokenizer = Tokenizer(models.WordPiece(numbers, unk_token=f"##{pieces[1]}"))
        tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
        tokenizer.decoder = decoders.WordPiece()
        self.tokenizer = tokenizer.compile()
        self.reading = self.model.encoder.project(self.model.words).flatten(0, 1)
        self.writing = self.model.decoder.project(self.model.words)[0]

    def read(self, texts):
        return Packed.of([[*each.ids, self.end] for each in self.tokenizer.encode_batch(texts)])

    def condition(self, turns):
        model, packed = self.model, self.read(turns)
        both = torch.cat([packed.ids, packed.backwards + len(self.writing)])
        outputs = model.encoder(self.reading.index_select(0, both).unflatten(0, (2, -1)), packed.sizes)
        vectors = torch.cat(outputs.index_select(1, packed.last).unbind(), 1)
        return model.conditioning(model.select(pad(vectors, (0, 0, 0, 1))[None])[:, -1:])

    def reply(self, turns):
        condition, ids = self.condition(turns), [self.end]
        output = memory = torch.zeros(1, 1, self.model.readout.in_features)
        for _ in range(self.steps[tuple(turns)]):
            output, memory = self.model.decoder.advance(self.writing[ids[-1]] + condition, output, memory)
            ids.append(int(self.model.logits(output).argmax()))
        return self.tokenizer.decode(ids[1:-1])

    def rank(self, turns, candidates):
        """The candidates run side by side, and each leaves the batch when it ends."""
        packed = self.read(candidates)
        given = self.writing.index_select(0, packed.fed)[None].add_(self.condition(turns))
        logits = self.model.logits(self.model.decoder(given, packed.sizes)[0])
        surprise = cross_entropy(logits, packed.ids, reduction="none")
        return (packed.owners.bincount(surprise) / packed.owners.bincount()).argsort().tolist()


@torch.inference_mode()
def replying(bench):
    """Small products can be faster on one thread, so each figure is the better of one and all."""
    speaker, trials = Speaker(**bench.handover("kdc_answers:speaker_facts", keep=False)), []
    for threads in {1, CORES}:
        torch.set_num_threads(threads)
        trials.append(dialogue_figures(bench, speaker.reply, speaker.rank))
    return {name: min(trial[name] for trial in trials) for name in trials[0]}
