"""The simulated skills sets, which stand in for the enablement paper's private logs."""

from benchmarks.corpora.intents import banking77_pairs, clinc150_pairs
from benchmarks.corpora.simulator import simulate
from benchmarks.corpora.splits import split_files

LARGE = {"skills": 1_000, "sizes": {"train": 120_000, "dev": 10_000, "test": 20_000}}
SMALL = {"skills": 300, "sizes": {"train": 12_000, "dev": 2_000, "test": 5_000}}


def small(clinc150):
    return split_files(simulate(*clinc150_intents(clinc150), **SMALL)[0.7])


def large(inclusions, clinc150, banking77):
    """The set for the last of `inclusions`, whose draws follow those of the others."""
    splits, topic_of = clinc150_intents(clinc150)
    for split, pairs in banking77_pairs(banking77).items():
        for text, label in pairs:
            splits[split].append((text, intent := f"b77_{label}"))
            topic_of[intent] = "online_bank"
    return split_files(simulate(splits, topic_of, **LARGE, inclusions=inclusions)[inclusions[-1]])


def clinc150_intents(source):
    """What `simulate` starts from. Out-of-scope rows have no topic, so no skill serves them."""
    domains = source.json("data/domains.json")
    return clinc150_pairs(source), {intent: topic for topic, intents in domains.items() for intent in intents}
