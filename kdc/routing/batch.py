"""A batch of requests as numbers."""

from typing import NamedTuple

import tensorflow as tf

from kdc.layers.noise import Noise
from kdc.layers.sequences import Sequences
from kdc.layers.tokenizer import END, Tokenizer

# Labels that are no domain.
NO_DOMAIN, UNKNOWN_DOMAIN = -1, -2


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
        return (
            tf.gather(tf.math.unsorted_segment_sum(known, self.pieces.rows, self.pieces.size), self.text) > 0
        )


def domain_numbers(names: tf.Tensor, table: tf.lookup.StaticHashTable) -> tf.Tensor:
    return table.lookup(tf.strings.strip(names))


def read_requests(
    features: dict[str, tf.Tensor],
    tokenizer: Tokenizer,
    table: tf.lookup.StaticHashTable,
    domains: int,
    turns: int,
) -> Requests:
    """Read `text`, and `enabled` and `history` if they are there, keeping the last `turns` turns."""
    text = features["text"]
    rows = tf.size(text)
    none = tf.zeros([0], tf.int32)
    nothing = Sequences(none, none, none, tf.zeros([rows], tf.int32))
    strings, own, history, enabled = text, tf.range(rows), nothing, nothing

    if turns and "history" in features:
        history = Sequences.split(features["history"])
        history = history.keep(history.places_from_end < turns)
        strings, which = tf.unique(tf.concat([text, history.values], 0))
        own, history = which[:rows], history._replace(values=which[rows:])
    if "enabled" in features:
        listed = Sequences.split(features["enabled"])
        numbers = domain_numbers(listed.values, table)
        keys = tf.unique(tf.gather(listed.rows * domains + numbers, tf.where(numbers >= 0)[:, 0])).y
        keys = -tf.math.top_k(-keys, tf.size(keys)).values
        enabled = Sequences.from_rows(keys % domains, keys // domains, rows)
    return Requests(strings, tokenizer.encode(strings), own, history, enabled)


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
