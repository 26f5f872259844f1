"""The context selection paper's tables on sgd-chat and kdconv, and its claim about noise."""

import random

import numpy as np
from common import arguments, once, splits, table

import kdc
from kdc.dialogue.feeding import CONTEXT, SCORED, joined

EPOCHS = {"sgd-chat": 3, "kdconv": 4}
VARIANTS = ("hred", "lstm", "abdcs-copy", "abdcs", "no-context", "abdcs-wa")
NOISE = 0.25  # The chance that a turn is followed by one from another dialogue.


def noisy_figures(model, test):
    """The perplexity of each dialogue's own first 20 turns, without and with strangers between them."""
    figures = {}
    for name, chance in {"ppl_clean": 0, "ppl_noisy": NOISE}.items():
        draw, batches = random.Random(0), []
        for start in range(0, len(test), 16):
            texts, kinds = (
                [],
                np.full((len(test[start : start + 16]), model.settings.window), CONTEXT, np.int32),
            )
            for row, conversation in enumerate(test[start : start + 16]):
                turns, own = [], conversation.messages[:20]
                for done, message in enumerate(own, 1):
                    kinds[row, len(turns)] = SCORED
                    turns.append(message.text)
                    if draw.random() < chance and len(turns) + len(own) - done < model.settings.window:
                        other = test[(start + row + draw.randrange(1, len(test))) % len(test)]
                        turns.append(draw.choice(other.messages).text)
                texts.append(joined(turns))
            batches.append(({"conversation": np.array(texts, object)}, kinds))
        figures[name] = model.evaluate(as_dataset(batches), return_dict=True, verbose=0)["ppl"]
    return figures


def as_dataset(batches):
    from kdc.dialogue.feeding import SIGNATURE
    from kdc.training.batches import make_dataset

    return make_dataset(lambda numbers: batches[numbers[0]], SIGNATURE, len(batches), 1, None, 0)


def run(data, variant, epochs, path):
    train, dev, test = data
    if path.exists():
        model = kdc.load(path)
    else:
        model = kdc.DialogueModel.from_examples(train, variant=variant, epochs=epochs)
        model.fit(model.dataset(train, shuffle=True), validation_data=model.dataset(dev), verbose=2)
        model.save(path)
    figures = model.evaluate(model.dataset(test), return_dict=True, verbose=0)
    return figures | noisy_figures(model, test) | {"parameters": model.count_params()}


def main():
    parser = arguments(__doc__)
    parser.add_argument("--corpora", nargs="+", default=list(EPOCHS), choices=list(EPOCHS))
    parser.add_argument("--variants", nargs="+", default=VARIANTS, choices=VARIANTS)
    options = parser.parse_args()
    for corpus in options.corpora:
        data, rows = splits(options.data / corpus, kdc.read_conversations), []
        for variant in options.variants:
            name = f"dialogue {corpus} {variant}"
            figures = once(
                options.runs, name, run, data, variant, EPOCHS[corpus], options.runs / f"{name}.keras"
            )
            keys = ("ppl", "ppl_last", "wer", "wer_last", "ppl_clean", "ppl_noisy")
            rise = f"{figures['ppl_noisy'] / figures['ppl_clean'] - 1:+.1%}"
            rows.append([variant, f"{figures['parameters']:,}", *(figures[key] for key in keys), rise])
        table([corpus, "Parameters", "PPL", "PPL@L", "WER", "WER@L", "Clean", "Noisy", "Rise"], rows)


if __name__ == "__main__":
    main()
