"""What `kdc review` finds: missing intents, wrong labels and requests to label. And what it costs."""

import json
import random
import resource
from collections import Counter

import numpy as np
from common import arguments, built, command, once, table

import kdc
from kdc.evaluation.routing import overall
from kdc.splitting import sample

PARTS = ("missing", "swapped", "labelling", "scale")
LEFT_OUT, PURE, SWAPPED, LABELLED, REQUESTS = 15, 0.7, 0.05, 100, 100_000


def read(options, name):
    corpus, _, split = name.rpartition("/")
    return kdc.read_utterances(built(options.data, corpus) / f"{split}.jsonl.gz")


def trained(options, name, rows, seed=0):
    """The file of a router, which is kept with the runs."""
    if not (path := options.runs / f"review-{name}-{options.recipe}.keras").exists():
        model = kdc.DomainClassifier.from_examples(rows, options.recipe, seed=seed)
        model.fit(rows, verbose=0)
        model.save(path)
    return path


def without_intents(options):
    """A router for 10-shot clinc150, and the intents that it lacks."""
    rows = read(options, "clinc150/train-10shot")
    left_out = random.Random(0).sample(sorted({row.label for row in rows if row.domains}), LEFT_OUT)
    return trained(options, "missing", [row for row in rows if row.label not in left_out]), left_out


def missing(options):
    (path, left_out), traffic = without_intents(options), read(options, "clinc150/test")
    groups, sizes = kdc.review(kdc.load(path), traffic).groups, Counter(row.label for row in traffic)
    shares = dict.fromkeys(left_out, 0.0)  # Of an intent's rows, in its largest pure group.
    for group in groups:
        labels = Counter(traffic[each.row].label for each in group.requests for _ in range(each.count))
        [(label, count)] = labels.most_common(1)
        if label in shares and count >= PURE * group.size:
            shares[label] = max(shares[label], count / sizes[label])
    found = {
        f"With a pure group of {name} of their rows": sum(
            share > 0 and share >= least for share in shares.values()
        )
        for name, least in (("any", 0), ("a third", 1 / 3), ("half", 1 / 2))
    }
    return found | {"Groups": len(groups), "Of 10 or more": sum(group.size >= 10 for group in groups)}


def swapped(options):
    rows, draw = read(options, "clinc150/train-10shot"), random.Random(0)
    labels, wrong = (
        sorted({row.label for row in rows}),
        draw.sample(range(len(rows)), round(SWAPPED * len(rows))),
    )
    for index in wrong:
        others = [label for label in labels if label != rows[index].label]
        rows[index] = kdc.Utterance(rows[index].text, draw.choice(others))
    suspects = kdc.review(kdc.load(trained(options, "swapped", rows)), rows[:1], rows).suspects
    places = {f"row {index + 1}" for index in wrong}
    found = {
        f"In the top {share}%": sum(each.place in places for each in suspects[: len(rows) * share // 100])
        for share in (10, 5)
    }
    return {"Swapped": len(wrong), **found, "Listed": len(suspects)}


def labelling(options, seed):
    """`overall` before and after, on the rows that each choice leaves, and on those that both leave."""
    train, traffic = read(options, "hint3/curekart/train"), read(options, "hint3/curekart/test")
    before = kdc.load(trained(options, f"curekart-{seed}", train, seed))
    choices = {
        "proposed": [each.row for each in kdc.review(before, traffic, to_label=LABELLED).to_label],
        "random": sample(range(len(traffic)), LABELLED, seed),
    }

    def score(model, labelled):
        texts = {traffic[index].text for index in labelled}  # No copy of a labelled request is scored.
        rest = [row for row in traffic if row.text not in texts]
        return overall(rest, model.route_all(rest))

    found, both = {}, [index for chosen in choices.values() for index in chosen]
    for name, chosen in choices.items():
        after = kdc.load(trained(options, f"{name}-{seed}", train + [traffic[i] for i in chosen], seed))
        found[name] = [score(model, left) for left in (chosen, both) for model in (before, after)]
    return found


def scale(options):
    """The command, with a page, on distinct requests from three corpora."""
    if not (traffic := options.runs / "review-traffic.jsonl").exists():
        names = [
            f"{name}/{split}" for name in ("clinc150", "banking77") for split in ("train", "dev", "test")
        ]
        texts = dict.fromkeys(
            row.text for name in (*names, "sgd-routing/train") for row in read(options, name)
        )
        lines = (json.dumps({"text": text}) + "\n" for text in sample(list(texts)[:REQUESTS], REQUESTS, 0))
        traffic.write_text("".join(lines))
    printed, seconds = command(
        "review", without_intents(options)[0], traffic, "--html", options.runs / "review.html"
    )
    found, peak = json.loads(printed), resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
    counts = {key: found[key] for key in ("requests", "rejected", "doubtful")}
    return counts | {"groups": len(found["groups"]), "seconds": seconds, "gigabytes": peak}


def main():
    parser = arguments(__doc__)
    parser.add_argument("--parts", nargs="+", default=PARTS, choices=PARTS)
    parser.add_argument("--recipe", default="best")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2], help="for `labelling`")
    options = parser.parse_args()
    for part in (part for part in (missing, swapped, scale) if part.__name__ in options.parts):
        found = once(options.runs, f"review {part.__name__} {options.recipe}", part, options)
        table([part.__name__, *found], [[options.recipe, *found.values()]])
    if "labelling" in options.parts:
        runs = {
            seed: once(options.runs, f"review labelling {options.recipe} {seed}", labelling, options, seed)
            for seed in options.seeds
        }
        runs["mean"] = {
            name: np.mean([run[name] for run in runs.values()], 0) for name in ("proposed", "random")
        }
        table(
            ["Seed", "Labelled", "Before", "After", "Gain", "Gain on the rows that both leave"],
            [
                [seed, name, before, after, after - before, shared_after - shared_before]
                for seed, run in runs.items()
                for name, (before, after, shared_before, shared_after) in run.items()
            ],
        )


if __name__ == "__main__":
    main()
