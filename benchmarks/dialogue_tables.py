"""The context selection paper's tables on sgd-chat and kdconv, and its claim about noise."""

import random

from common import arguments, once, splits, table

import kdc
from kdc.dialogue.dataset import CONTEXT, SCORED, Example, example_dataset
from kdc.serving.predictor import joined

EPOCHS = {"sgd-chat": 3, "kdconv": 3}
VARIANTS = ("hred", "lstm", "abdcs-copy", "abdcs", "no-context", "abdcs-wa")
NOISE = 0.25  # The chance that a turn is followed by one from another dialogue.


def with_strangers(test, chance, window):
    """Each dialogue's first 20 turns, which are scored, with others' turns between them, which are not."""
    draw = random.Random(0)
    for number, conversation in enumerate(test):
        turns, kinds, own = [], [], conversation.messages[:20]
        for done, message in enumerate(own, 1):
            turns.append(message.text)
            kinds.append(SCORED)
            if draw.random() < chance and len(turns) + len(own) - done < window:
                other = test[(number + draw.randrange(1, len(test))) % len(test)]
                turns.append(draw.choice(other.messages).text)
                kinds.append(CONTEXT)
        yield Example(joined(turns), kinds)


def noisy_figures(model, test):
    window, figures = model.settings.window, {}
    for name, chance in {"ppl_clean": 0, "ppl_noisy": NOISE}.items():
        dataset = example_dataset(with_strangers(test, chance, window), model.settings)
        figures[name] = model.evaluate(dataset, return_dict=True, verbose=0)["ppl"]
    return figures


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
