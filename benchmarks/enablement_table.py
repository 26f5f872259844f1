"""Table 1 of the enablement attention paper, in 3 epochs on two simulated sets and in 25 on a small one."""

from statistics import fmean

from common import arguments, once, splits, table

import kdc

BUDGET = {"epochs": 3, "learning_rate": 0.004, "anneal": True}
FULL_BUDGET = {"epochs": 25, "learning_rate": 0.002}
PLAIN = {"supervised": False, "distilled": False}
# Each model's settings, and the paper's top-1, MRR and top-3 at 90% and at 70% inclusion.
MODELS = {
    "softmax": (PLAIN | {"attention": "softmax"}, (95.81, 97.27, 99.08), (90.65, 93.60, 97.31)),
    "sigmoid": (PLAIN, (95.98, 97.43, 99.19), (91.03, 93.92, 97.49)),
    "supervised": ({"distilled": False}, (96.10, 97.50, 99.21), (91.11, 93.98, 97.53)),
    "self-distilled": ({}, (96.29, 97.65, 99.32), (91.33, 94.14, 97.62)),
    "softmax + bias": (
        PLAIN | {"attention": "softmax", "enablement_bias": True},
        (97.01, 98.26, 99.75),
        (90.07, 93.03, 96.84),
    ),
    "self-distilled + bias": ({"enablement_bias": True}, (97.48, 98.51, 99.76), (90.58, 93.30, 96.73)),
}
FIGURES = ("top1", "mrr", "top3")


def run(data, settings):
    train, dev, test = data
    model = kdc.DomainClassifier.from_examples(train, "paper", **settings)
    model.fit(model.dataset(train, shuffle=True), validation_data=model.dataset(dev), verbose=2)
    return model.evaluate(model.dataset(test), return_dict=True, verbose=0)


def in_full(options):
    """Models 1 to 4 for the paper's 25 epochs, by which β reaches 0.7."""
    data, rows = splits(options.data / "skills-small", kdc.read_utterances), []
    for name, (settings, *_) in list(MODELS.items())[:4]:
        runs = [
            once(
                options.runs,
                f"table-1 skills-small {name} {seed}",
                run,
                data,
                FULL_BUDGET | settings | {"seed": seed},
            )
            for seed in options.seeds
        ]
        seeds = ", ".join(f"{each['top1']:.2f}" for each in runs)
        rows.append([name, *(fmean(each[key] for each in runs) for key in FIGURES), seeds])
    table(["skills-small", "Top-1", "MRR", "Top-3", "Each seed's top-1"], rows)


def briefly(options):
    for column, corpus in enumerate(("skills-90", "skills-70")):
        data, rows = splits(options.data / corpus, kdc.read_utterances), []
        spread = [("self-distilled", seed) for seed in (1, 2) if corpus == "skills-70"]
        for name, seed in [*((name, 0) for name in MODELS), *spread]:
            settings, *published = MODELS[name]
            figures = once(
                options.runs, f"table-1 {corpus} {name} {seed}", run, data, BUDGET | settings | {"seed": seed}
            )
            rows.append([name, seed, *(figures[key] for key in FIGURES), *published[column]])
        table([corpus, "Seed", "Top-1", "MRR", "Top-3", "Paper: top-1", "MRR", "top-3"], rows)


def main():
    parser, parts = arguments(__doc__), {"full": in_full, "brief": briefly}
    parser.add_argument("--parts", nargs="+", default=list(parts), choices=list(parts))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2], help="for the full runs")
    options = parser.parse_args()
    for part in options.parts:
        parts[part](options)


if __name__ == "__main__":
    main()
