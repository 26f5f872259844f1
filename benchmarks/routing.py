"""The recipes beside their peers, calibration, noise, adding domains, and what each ingredient gives."""

import gzip
import json
import random
import resource
import time
from collections import Counter
from functools import cache

import noise
import numpy as np
import peers
from common import arguments, built, command, once, splits, table

import kdc
from kdc.evaluation.routing import overall
from kdc.hub import ENGLISH
from kdc.routing.initialization.encoding import TextEncoder
from kdc.splitting import sample

# Each set's folder and training file. The small ones are given no dev file.
SMALL = {
    "clinc150-10": ("clinc150", "train-10shot"),
    "banking77-10": ("banking77", "train-10shot"),
    "sofmattress": ("hint3/sofmattress", "train"),
    "curekart": ("hint3/curekart", "train"),
}
FULL = {
    name: (name, "train")
    for name in ("clinc150", "banking77", "xsid", "skills-70", "skills-90", "sgd-routing")
}
CORPORA = SMALL | FULL
RECIPES = ("best", "quick", "small")
PARTS = (*RECIPES, "peers", "calibrate", "noise", "paper", "add", "ablation")
METRICS = ("top1", "top3", "ece", "accuracy", "oos_recall", "overall", "seconds", "gigabytes", "megabytes")
CALIBRATION_ROWS, CALIBRATION_DRAWS = 100, 10
ABLATION_ROWS = 40_000
ABLATIONS = {
    "skills-70": {
        "all": {"epochs": 2, "adversarial": 0.0},
        "no clusters": {"epochs": 2, "adversarial": 0.0, "cluster_weight": 0.0},
        "no user factors": {"epochs": 2, "adversarial": 0.0, "user_factors": 0},
        "attention not supervised": {"epochs": 2, "adversarial": 0.0, "supervised": False},
        "attention also self-distilled": {"epochs": 2, "adversarial": 0.0, "distilled": True},
    },
}


def files(data, corpus):
    """Train, dev or None, and test."""
    folder, train = CORPORA[corpus]
    names = (train, "dev" if corpus in FULL else None, "test")
    return [name and built(data, folder) / f"{name}.jsonl.gz" for name in names]


def by_command(paths, model, *options):
    train, dev, test = paths
    _, seconds = command("train", "domains", train, *["--dev", dev] * bool(dev), "-o", model, *options)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6  # The most of any run so far.
    return scored(model, test) | {"seconds": seconds, "gigabytes": peak}


def distilled(paths, model, teacher):
    """`small`, from the `best` router that is trained already, which the command would train again."""
    train, dev = (path and kdc.read_utterances(path) for path in paths[:2])
    start = time.perf_counter()
    trained(train, dev, recipe="small", teacher=kdc.load(teacher)).save(model)
    return {"seconds": time.perf_counter() - start} | scored(model, paths[2])


def scored(model, test):
    metrics = json.loads(command("evaluate", model, test)[0]) | {"megabytes": model.stat().st_size / 1e6}
    if weights := language_weights(test):
        routes = zip(rows := kdc.read_utterances(test), kdc.load(model).route_all(rows), strict=True)
        right = [route.ranked[0].domain == row.label for row, route in routes]
        metrics["top1"] = 100 * np.average(right, weights=weights)
    return metrics


def language_weights(test):
    """Where rows name their language, top-1 is the mean over languages."""
    with gzip.open(test) as lines:
        languages = [json.loads(line).get("language") for line in lines]
    counts = Counter(languages)
    return [1 / counts[language] for language in languages] if len(counts) > 1 else None


def calibrated(path, test):
    """`overall` on the rest of the live rows after calibrating on some, and that at the stored threshold."""
    model, rows, results = kdc.load(path), kdc.read_utterances(test), []
    stored = model.threshold
    for seed in range(CALIBRATION_DRAWS):
        rows, model.threshold = sample(rows, len(rows), seed), stored
        given, rest = rows[:CALIBRATION_ROWS], rows[CALIBRATION_ROWS:]
        before = overall(rest, model.route_all(rest))
        model.calibrate(given)
        results.append([before, overall(rest, model.route_all(rest))])
    return [*np.mean(results, 0), min(after for _, after in results)]


def trained(train, dev, **settings):
    model = kdc.DomainClassifier.from_examples(train, **settings)
    model.fit(train, validation_data=dev, verbose=0)
    return model


def top1(model, rows):
    return model.evaluate(model.dataset(rows), return_dict=True, verbose=0)["top1"]


def adding(paths, runs):
    """Train on 135 intents, and add 15 others, drawn at random, with ten examples each."""
    train, dev, test = (path and kdc.read_utterances(path) for path in paths)
    draw = random.Random(0)
    new = draw.sample(sorted({row.label for row in peers.in_scope(train)}), 15)
    old_train, old_dev, old_test = (
        rows and [row for row in rows if row.label not in new] for rows in (train, dev, test)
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


def peer(data, weights, scorer, **options):
    train, dev, test = data
    train = peers.in_scope(train)
    domains = sorted({row.label for row in train})
    dev = dev or test  # Without dev, whatever a peer tunes is tuned on test, which favours it.
    return peers.figures(scorer(train, (dev, test), domains, **options), dev, test, domains, weights)


def compare_peers(options):
    encoder, rows = cache(lambda: TextEncoder.pretrained(ENGLISH)), []
    frozen = {"encode": lambda texts: encoder().encode(texts)[0]}
    for corpus in options.corpora:
        data = [path and kdc.read_utterances(path) for path in files(options.data, corpus)]
        weights = language_weights(files(options.data, corpus)[2])
        scorers = {"fastText": (peers.fasttext_scores, {})}
        if any(row.history for row in data[0]):
            scorers["fastText with context"] = peers.fasttext_scores, {"with_context": True}
        else:
            scorers["MiniLM + head"] = (
                peers.minilm_scores if corpus in FULL else peers.logistic_scores,
                frozen,
            )
        if not any(row.enabled for row in data[0]):
            scorers["TF-IDF + SVM"] = peers.svm_scores, {}
        for name, (scorer, settings) in scorers.items():
            found = once(options.runs, f"peer {corpus} {name}", peer, data, weights, scorer, **settings)
            keys = ("plain", "mask", "bonus", "accuracy", "oos_recall", "overall")
            rows.append([corpus, name, *(found.get(key, "") for key in keys)])
    table(["Corpus", "Peer", "Top-1", "With a mask", "With a bonus", *keys[3:]], rows)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--corpora", nargs="+", default=list(CORPORA), choices=CORPORA)
    parser.add_argument("--parts", nargs="+", default=PARTS, choices=PARTS)
    options = parser.parse_args()
    data, runs, parts = options.data, options.runs, options.parts

    def show(recipe, corpus, *flags):
        paths, model, teacher = (
            files(data, corpus),
            runs / f"{recipe}-{corpus}.keras",
            runs / f"best-{corpus}.keras",
        )
        if recipe == "small" and teacher.exists() and kdc.load(teacher).settings.transformer_shape:
            found = once(runs, f"{recipe} {corpus}", distilled, paths, model, teacher)
        else:
            found = once(runs, f"{recipe} {corpus}", by_command, paths, model, "--recipe", recipe, *flags)
        table(
            [f"{recipe}, {corpus}", *METRICS],
            [["", *(f"{found[key]:.4g}" if key in found else "" for key in METRICS)]],
        )

    for recipe in (recipe for recipe in RECIPES if recipe in parts):
        for corpus in options.corpora:
            show(recipe, corpus)
    if "peers" in parts:
        compare_peers(options)
    for bot in ("sofmattress", "curekart") if "calibrate" in parts else ():
        found = once(runs, f"calibrate {bot}", calibrated, runs / f"best-{bot}.keras", files(data, bot)[2])
        table([bot, "Stored", "Calibrated", "The worst draw"], [["overall", *found]])
    for recipe in RECIPES if "noise" in parts else ():
        model, test = (
            kdc.load(runs / f"{recipe}-clinc150.keras"),
            kdc.read_utterances(files(data, "clinc150")[2]),
        )
        table([recipe, "Lost, %"], once(runs, f"noise {recipe}", noise.lost, model, test).items())
    if "paper" in parts:
        show("paper", "clinc150", "--epochs", 12, "--learning-rate", 0.002)
        show("paper", "skills-70", "--epochs", 6, "--learning-rate", 0.002)
    if "add" in parts:
        found = once(runs, "add", adding, files(data, "clinc150-10"), runs)
        table(["Old, before", "Old, after", "New", "New, after rejection", "Seconds"], [found])
    for corpus, ablations in ABLATIONS.items() if "ablation" in parts else ():
        train, dev, _ = splits(data / corpus, kdc.read_utterances)
        train = sample(train, ABLATION_ROWS, 0)

        def run(settings, train=train, dev=dev):
            return top1(trained(train, dev, encoder="bilstm-max", **settings), dev)

        table(
            [corpus, "Dev top-1"],
            [[name, once(runs, f"ablation {corpus} {name}", run, each)] for name, each in ablations.items()],
        )


if __name__ == "__main__":
    main()
