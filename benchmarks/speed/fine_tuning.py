"""Fine-tune MiniLM in PyTorch until it reaches the target on dev: a whole command, from files to a model.

Batches are bucketed by length. The word embeddings are frozen and dropout is off, which saves time on a
CPU. The head starts at zero and learns much faster than the encoder.
"""

import gzip
import json
import random
import sys
from itertools import count, islice
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer
from torch.nn.functional import cross_entropy, normalize

from benchmarks.speed.measuring import pass_seconds
from benchmarks.speed.torch_bert import MINILM, WIDTH, MiniLM
from benchmarks.speed.torch_training import descend, padded
from benchmarks.speed.workloads import FINE_TUNING_CORPORA, batched, fine_tuning_rows
from kdc.records import OUT_OF_SCOPE

TARGET = 95.3
BATCH, ENCODER_RATE, HEAD_RATE, SCALE = 64, 1e-4, 1e-2, 10
# In epochs: the rates rise, and fall to a tenth. Dev is scored from the first epoch's end.
WARM, ANNEALED, LONGEST, CHECK_EVERY = 0.1, 2, 4, 0.5


class Classifier(torch.nn.Module):
    def __init__(self, labels):
        super().__init__()
        self.labels = labels
        self.encoder, self.head = MiniLM(), torch.nn.Linear(WIDTH, len(labels), bias=False)
        torch.nn.init.zeros_(self.head.weight)

    def forward(self, ids):
        states = self.encoder(ids)
        return self.head(SCALE * normalize((states * (ids > 0)[..., None]).sum(1)))

    def batches(self, rows):
        """Batches of like length, from rows of pieces and a label."""
        for batch in batched(sorted(rows, key=lambda row: len(row[0])), BATCH):
            yield (
                padded([ids for ids, _ in batch]),
                torch.tensor([self.labels.index(name) for _, name in batch]),
            )

    @torch.inference_mode()
    def top1(self, rows):
        return (
            100
            * sum(int((self(ids).argmax(1) == wanted).sum()) for ids, wanted in self.batches(rows))
            / len(rows)
        )


def read(file):
    with gzip.open(file) as lines:
        return encoded([row for row in map(json.loads, lines) if row["label"] not in OUT_OF_SCOPE])


def encoded(rows):
    """The pieces and the label of each row."""
    tokenizer = Tokenizer.from_file(hf_hub_download(MINILM, "tokenizer.json"))
    tokenizer.padding = None
    found = tokenizer.compile().encode_batch([row["text"] for row in rows])
    return [(each.ids, row["label"]) for each, row in zip(found, rows, strict=True)]


def endless(model, rows):
    for draw in map(random.Random, count()):
        pools = batched(draw.sample(rows, len(rows)), 32 * BATCH)
        batches = [batch for pool in pools for batch in model.batches(pool)]
        yield from draw.sample(batches, len(batches))


def main(train, dev, output):
    train, dev = read(train), read(dev)
    model, epoch = Classifier(sorted({name for _, name in train})), -(-len(train) // BATCH)
    groups = [{"params": model.encoder.parameters()}, {"params": model.head.parameters(), "lr": HEAD_RATE}]
    optimizer = torch.optim.AdamW(groups, ENCODER_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (WARM * epoch), max(1 - step / (ANNEALED * epoch), 0.1))
    )
    for step, (ids, wanted) in enumerate(islice(endless(model, train), LONGEST * epoch), 1):
        descend(optimizer, cross_entropy(model(ids), wanted), clip=1.0)
        schedule.step()
        if (
            step >= epoch
            and (step - epoch) % max(int(CHECK_EVERY * epoch), 1) == 0
            and model.top1(dev) >= TARGET
        ):
            break
    torch.save({"labels": model.labels, "weights": model.state_dict(), "epochs": step / epoch}, output)


def training(bench):
    """Its batches are sorted by length, and are tensors before the clock starts."""
    found = {}
    for corpus in FINE_TUNING_CORPORA:
        rows = encoded(fine_tuning_rows(bench, corpus))
        model = Classifier(sorted({name for _, name in rows}))
        optimizer = torch.optim.AdamW(model.parameters(), ENCODER_RATE, fused=True)

        def step(batch, model=model, optimizer=optimizer):
            descend(optimizer, cross_entropy(model(batch[0]), batch[1]))

        found[f"{corpus}, utterances/s"] = len(rows) / pass_seconds(
            step, list(model.batches(rows)), bench.repeats
        )
    return found


def figures(output, test):
    saved = torch.load(output)
    model = Classifier(saved["labels"])
    model.load_state_dict(saved["weights"])
    print(f"MiniLM stopped after {saved['epochs']:.1f} epochs", file=sys.stderr)
    return {"test top-1, %": model.top1(read(test))}


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
