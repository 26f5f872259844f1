"""How often each variant's attention finds the turn that an answer needs, with default settings."""

import argparse
from pathlib import Path

import numpy as np
from common import RUNS, once, table
from facts import SHAPES, dialogues

import kdc

VARIANTS = ("abdcs", "abdcs-wa", "abdcs-copy")


def run(shape, variant, seed, **changes):
    train, dev = kdc.split(dialogues(shape, 1_500, seed)[0])
    model = kdc.DialogueModel.from_examples(train, variant=variant, seed=seed, **changes)
    model.fit(train, validation_data=dev, verbose=0)
    test, sources = dialogues(shape, 200, seed + 1_000)
    found = [model.attention(each).parents[-1] == source for each, source in zip(test, sources, strict=True)]
    right = [model.reply(each.messages[:-1]) == each.messages[-1].text for each in test]
    return [100 * np.mean(found), 100 * np.mean(right)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, default=RUNS, help="where finished runs are kept")
    parser.add_argument("--shapes", nargs="+", default=list(SHAPES), choices=list(SHAPES))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--variants", nargs="+", default=VARIANTS, choices=VARIANTS)
    options = parser.parse_args()
    rows = [
        [
            shape,
            variant,
            *once(
                options.runs, f"selection {shape} {variant} {options.seed}", run, shape, variant, options.seed
            ),
        ]
        for shape in options.shapes
        for variant in options.variants
    ]
    table(["Dialogues", "Variant", "Turn found, %", "Reply right, %"], rows)


if __name__ == "__main__":
    main()
