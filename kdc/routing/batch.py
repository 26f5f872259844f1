"""A batch of requests as numbers."""

from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from kdc.layers.noise import Noise
from kdc.layers.sequences import Sequences
from kdc.layers.tokenizer import END, Tokenizer
from kdc.layers.words import lookup_table
from kdc.records import OUT_OF_SCOPE
from kdc.routing.settings import RouterSettings

# Labels that are no domain.
NO_DOMAIN, UNKNOWN_DOMAIN = -1, -2

Features = dict[str, tf.Tensor]


class Requests(NamedTuple):
    """A text that several rows share, as their own or in their history, is here once."""

    strings: tf.Tensor  # [texts]
    pieces: Sequences  # Of each of those.
    text: tf.Tensor  # [rows] Each row's own text.
    history: Sequences  # Its earlier turns' texts, oldest first.
    enabled: Sequences  # Its enabled domains, each once and in rising order.

    @property
    def legible(self) -> tf.Tensor:
        """Whether each row's text has a piece that the vocabulary knows."""
        known = tf.cast(self.pieces.values > END, tf.int32)
        counts = tf.math.unsorted_segment_sum(known, self.pieces.rows, self.pieces.size)
        return tf.gather(counts, self.text) > 0


class RequestReader:
    """Turns strings into `Requests`, in the graph.

    Args:
        tokenizer: For the texts.
        domains: Their names, in order.
        fields: Those of `text`, `enabled` and `history` that the training data had.
        settings: The router's.
    """

    def __init__(
        self, tokenizer: Tokenizer, domains: Sequence[str], fields: Sequence[str], settings: RouterSettings
    ) -> None:
        self.tokenizer, self.domains, self.fields = tokenizer, list(domains), list(fields)
        self.turns = settings.history_turns
        # The matching head can use an enabled set without having been trained on any.
        self.reads = list(dict.fromkeys([*fields, *["enabled"] * (settings.head == "matching")]))
        numbers = dict.fromkeys(sorted(OUT_OF_SCOPE), NO_DOMAIN) | {name: n for n, name in enumerate(domains)}
        self.table = lookup_table(list(numbers), list(numbers.values()), UNKNOWN_DOMAIN)

    def numbers(self, names: tf.Tensor) -> tf.Tensor:
        return self.table.lookup(tf.strings.strip(names))

    def listed(self, lists: tf.Tensor) -> Sequences:
        """The number of each name, as they were given."""
        names = Sequences.split(lists)
        return names._replace(values=self.numbers(names.values))

    def as_set(self, listed: Sequences) -> Sequences:
        """Each known domain once, in rising order."""
        count, known = len(self.domains), listed.keep(listed.values >= 0)
        keys = tf.unique(known.rows * count + known.values).y
        keys = -tf.math.top_k(-keys, tf.size(keys)).values
        return Sequences.from_rows(keys % count, keys // count, listed.size)

    def read(self, features: Features) -> Requests:
        given, strings = features.keys() & self.reads, features["text"]
        rows, none = tf.size(strings), tf.zeros([0], tf.int32)
        history = enabled = Sequences(none, none, none, tf.zeros([rows], tf.int32))
        own = tf.range(rows)
        if "history" in given:
            history = Sequences.split(features["history"])
            history = history.keep(history.places_from_end < self.turns)
            strings, which = tf.unique(tf.concat([strings, history.values], 0))
            own, history = which[:rows], history._replace(values=which[rows:])
        if "enabled" in given:
            enabled = self.as_set(self.listed(features["enabled"]))
        return Requests(strings, self.tokenizer.encode(strings), own, history, enabled)


def randomise_enabled(enabled: Sequences, domains: int, share: float, noise: Noise) -> Sequences:
    """Give a share of the rows as many distinct random domains in place of their own."""
    deck = tf.argsort(noise.uniform([domains]))
    cuts = noise.integers([enabled.size], 0, domains)
    dealt = tf.gather(deck, (tf.gather(cuts, enabled.rows) + enabled.places) % domains)
    chosen = tf.gather(noise.uniform([enabled.size]) < share, enabled.rows)
    return enabled._replace(values=tf.where(chosen, dealt, enabled.values))


def spread(enabled: Sequences, values: tf.Tensor, domains: int) -> tf.Tensor:
    """`[rows, domains]`, holding a value for each enabled domain and zero for the others."""
    return enabled._replace(places=enabled.values).pad(values, domains)
