"""The default router beside its peers, adding domains, and what each ingredient gives."""

import json
import random
import resource
from functools import cache

import numpy as np
import peers
from common import arguments, command, once, splits, table

import kdc
from kdc.routing.initialization.pretrained import PretrainedEncoder
from kdc.routing.settings import RouterSettings
from kdc.splitting import sample

CORPORA = ("clinc150", "banking77", "skills-70", "skills-90", "sgd-routing")
PARTS = ("kdc", "quick", "peers", "paper", "add", "ablation")
ABLATION_ROWS = 40_000
ABLATIONS = {
    "clinc150": {
        "all": {"epochs": 5},
        "no pretrained encoder": {"epochs": 5, "pretrained": None},
        "no distillation from it": {"epochs": 5, "embedding_weight": 0.0},
        "no adversarial step": {"epochs": 5, "adversarial": 0.0},
    },
    "skills-70": {
        "all": {"epochs": 2, "adversarial": 0.0},
        "no clusters": {"epochs": 2, "adversarial": 0.0, "cluster_weight": 0.0},
        "no user factors": {"epochs": 2, "adversarial": 0.0, "user_factors": 0},
        "attention not supervised": {"epochs": 2, "adversarial": 0.0, "supervised": False},
        "attention also self-distilled": {"epochs": 2, "adversarial": 0.0, "distilled": True},
    },
}


def by_command(folder, model, *options):
    _, seconds = command(
        "train", "domains", folder / "train.jsonl.gz", "--dev", folder / "dev.jsonl.gz", "-o", model, *options
    )
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6  # The most of any run so far.
    figures = json.loads(command("evaluate", model, folder / "test.jsonl.gz")[0])
    export = kdc.export(kdc.load(model), model.with_suffix(""))
    size = sum(path.stat().st_size for path in export.rglob("*")) / 1e6
    return figures | {"seconds": seconds, "gigabytes": peak, "megabytes": size}


def trained(train, dev, **settings):
    model = kdc.DomainClassifier.from_examples(train, **settings)
    model.fit(train, validation_data=dev, verbose=0)
    return model


def top1(model, rows):
    return model.evaluate(model.dataset(rows), return_dict=True, verbose=0)["top1"]


def adding(folder, runs):
    """Train on 135 intents, and add 15 others, drawn at random, with ten examples each."""
    train, dev, test = splits(folder, kdc.read_utterances)
    draw = random.Random(0)
    new = draw.sample(sorted({row.label for row in peers.in_scope(train)}), 15)
    old_train, old_dev, old_test = (
        [row for row in rows if row.label not in new] for rows in (train, dev, test)
    )
    examples = [row for name in new for row in draw.sample([row for row in train if row.label == name], 10)]
    (runs / "new.jsonl").write_text(
        "\n".join(json.dumps({"text": row.text, "label": row.label}) for row in examples)
    )
    if not (runs / "old.keras").exists():
        trained(old_train, old_dev).save(runs / "old.keras")
    _, seconds = command("add", runs / "old.keras", runs / "new.jsonl", "-o", runs / "grown.keras")
    new_test = [row for row in test if row.label in new]
    old, grown = kdc.load(runs / "old.keras"), kdc.load(runs / "grown.keras")
    accepted = np.mean(
        [answer.domain == row.label for answer, row in zip(grown.route_all(new_test), new_test, strict=True)]
    )
    return [top1(old, old_test), top1(grown, old_test), top1(grown, new_test), 100 * accepted, seconds]


def peer(data, scorer, **options):
    train, dev, test = data
    train = peers.in_scope(train)
    domains = sorted({row.label for row in train})
    return peers.figures(scorer(train, (dev, test), domains, **options), dev, test, domains)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--corpora", nargs="+", default=CORPORA, choices=CORPORA)
    parser.add_argument("--parts", nargs="+", default=PARTS, choices=PARTS)
    options = parser.parse_args()
    runs, rows = options.runs, []

    def show(name, corpus, *flags):
        figures = once(
            runs,
            f"{name} {corpus}",
            by_command,
            options.data / corpus,
            runs / f"{name}-{corpus}.keras",
            *flags,
        )
        keys = (
            "top1",
            "top3",
            "ece",
            "accuracy",
            "oos_recall",
            "oos_auroc",
            "seconds",
            "gigabytes",
            "megabytes",
        )
        table(
            [f"{name}, {corpus}", *keys],
            [["", *(f"{figures[key]:.4g}" if key in figures else "" for key in keys)]],
        )

    if "paper" in options.parts:
        show("paper", "clinc150", "--recipe", "paper", "--epochs", 12, "--learning-rate", 0.002)
        show("paper", "skills-70", "--recipe", "paper", "--epochs", 6, "--learning-rate", 0.002)
    for corpus in options.corpora if "kdc" in options.parts else ():
        show("best", corpus)
    for corpus in options.corpora if "quick" in options.parts else ():
        show("quick", corpus, "--recipe", "quick")
    if not {"peers", "add", "ablation"} & set(options.parts):
        return

    encoder = cache(lambda: PretrainedEncoder(RouterSettings.pretrained))
    for corpus in options.corpora if "peers" in options.parts else ():
        data = splits(options.data / corpus, kdc.read_utterances)
        scorers = {"fastText": (peers.fasttext_scores, {})}
        if any(row.history for row in data[0]):
            scorers["fastText with context"] = peers.fasttext_scores, {"with_context": True}
        if not any(row.enabled for row in data[0]):
            scorers["TF-IDF + SVM"] = peers.svm_scores, {}
        scorers["MiniLM + head"] = peers.minilm_scores, {"encode": lambda texts: encoder().encode(texts)[0]}
        for name, (scorer, settings) in scorers.items():
            figures = once(runs, f"peer {corpus} {name}", peer, data, scorer, **settings)
            rows.append(
                [
                    corpus,
                    name,
                    *(figures.get(key, "") for key in ("plain", "mask", "bonus", "accuracy", "oos_recall")),
                ]
            )
    if rows:
        table(["Corpus", "Peer", "Top-1", "With a mask", "With a bonus", "accuracy", "oos_recall"], rows)
    if "add" in options.parts:
        table(
            ["Old, before", "Old, after", "New", "New, after rejection", "Seconds"],
            [once(runs, "add", adding, options.data / "clinc150", runs)],
        )
    for corpus, ablations in ABLATIONS.items() if "ablation" in options.parts else ():
        train, dev, _ = splits(options.data / corpus, kdc.read_utterances)
        train = sample(train, ABLATION_ROWS, 0)

        def run(settings, train=train, dev=dev):
            return top1(trained(train, dev, **settings), dev)

        table(
            [corpus, "Dev top-1"],
            [[name, once(runs, f"ablation {corpus} {name}", run, each)] for name, each in ablations.items()],
        )


if __name__ == "__main__":
    main()
