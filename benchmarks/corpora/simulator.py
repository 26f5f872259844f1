"""Real utterances, simulated users: rival skills serve one intent, and users have tastes.

The order of the draws defines the corpora, so a change to it changes every row.
"""

from collections import defaultdict

import numpy as np

from kdc.errors import KdcError

VENDORS = 12  # Each offers at most one skill for an intent.
FAVOURITE_TOPICS = 2
TOPIC_BOOST, VENDOR_BOOST = 6, 8
MEAN_EXTRA, MOST_ENABLED = 7.47, 60  # A user enables one skill, and some extra ones.


def simulate(splits, topic_of, *, skills, sizes, inclusions=(0.7,), seed=1):
    """Rows of `text`, `label` and `enabled`, by inclusion and then by split. All share one set of skills.

    Args:
        splits: Each split's (text, intent) pairs. A split's rows take their texts from these alone.
        topic_of: Each intent's topic.
        skills: How many skills there are.
        sizes: Each split's number of rows.
        inclusions: The shares of rows whose label is enabled.
    """
    if not all(0 <= inclusion <= 1 for inclusion in inclusions):
        raise KdcError(f"an inclusion is a share from 0 to 1, unlike some of {inclusions}")
    store = Store(topic_of, skills, np.random.default_rng(seed))
    texts = {split: _texts_by_intent(splits[split], topic_of, split) for split in sizes}
    return {
        inclusion: {
            split: [store.request(texts[split], inclusion) for _ in range(size)]
            for split, size in sizes.items()
        }
        for inclusion in inclusions
    }


def _texts_by_intent(pairs, intents, split):
    texts = defaultdict(list)
    for text, intent in pairs:
        texts[intent].append(text)
    if missing := sorted(set(intents) - set(texts)):
        raise KdcError(f"the {split} split has no utterance of {', '.join(missing)}")
    return texts


class Store:
    """The skills, each with a name, an intent, a topic, a vendor and a popularity."""

    def __init__(self, topic_of, skills, random):
        intents, topics = sorted(topic_of), sorted(set(topic_of.values()))
        if not len(intents) <= skills <= VENDORS * len(intents):
            raise KdcError(f"{len(intents)} intents need 1 to {VENDORS} skills each, not {skills} in all")
        if len(topics) < FAVOURITE_TOPICS:
            raise KdcError(f"the intents need at least {FAVOURITE_TOPICS} topics")
        demand = random.lognormal(0, 0.7, len(intents))
        rivals = np.ones(len(intents), int)
        while rivals.sum() < skills:
            drawn = random.choice(len(intents), p=demand / demand.sum())
            rivals[drawn] += rivals[drawn] < VENDORS
        ranks = np.concatenate([np.arange(1, count + 1) for count in rivals])
        self.random, self.topic_count = random, len(topics)
        self.intent = np.repeat(intents, rivals).tolist()
        self.topic = np.array([topics.index(topic_of[intent]) for intent in self.intent])
        self.vendor = np.concatenate([random.permutation(VENDORS)[:count] for count in rivals])
        self.popularity = 1 / ranks * np.sqrt(np.repeat(demand, rivals))  # Zipf's law among rivals.
        self.name = [f"skill_{number:04d}" for number in random.permutation(skills)]

    def request(self, texts, inclusion):
        """A new user's enabled skills, and one thing that they ask."""
        random, skills, taste = self.random, len(self.name), self._taste()
        extra = random.negative_binomial(3, 3 / (3 + MEAN_EXTRA))
        count = min(1 + extra, MOST_ENABLED, skills - 1)
        enabled = random.choice(skills, count, replace=False, p=taste / taste.sum())
        taste[enabled] = 0
        chance = taste / taste.sum() * (1 - inclusion)
        chance[enabled] = inclusion / count
        wanted = random.choice(skills, p=chance)
        wordings = texts[self.intent[wanted]]
        return {
            "text": wordings[random.integers(len(wordings))],
            "label": self.name[wanted],
            "enabled": [self.name[skill] for skill in enabled],
        }

    def _taste(self):
        """A user's liking for each skill: they favour some topics and one vendor."""
        boost = np.ones(self.topic_count)
        boost[self.random.choice(self.topic_count, FAVOURITE_TOPICS, replace=False)] = TOPIC_BOOST
        loyalty = np.where(self.vendor == self.random.integers(VENDORS), VENDOR_BOOST, 1)
        return self.popularity * boost[self.topic] * loyalty
