"""The words that a message shares with each earlier one."""

import math

import tensorflow as tf

from kdc.layers.tokenizer import Tokenizer
from kdc.linking.lookback import Lookback, key_of
from kdc.ops.sequences import Sequences

WORDS = 48  # That are compared, of each message.
_RARE = 6_000  # The rank from which all words are equally rare.
_USES = 6  # A word is traced to this many of its latest uses. One with more tells little.


def shared_words(words: Sequences, back: Lookback, tokenizer: Tokenizer) -> tuple[tf.Tensor, tf.Tensor]:
    """`[3, messages, window]` measures of what is shared, and `[messages]` how much there is to share.

    Sorting the uses of words puts those of one word side by side, so no pair of messages is compared.
    """
    words = words.keep(words.places < WORDS)
    rank = tokenizer.ids.lookup(words.values)  # The vocabulary starts with the commonest words.
    rank = tf.cast(tf.where(rank < 0, _RARE, tf.minimum(rank, _RARE)), tf.float32)
    rarity = tf.square(tf.math.log1p(rank) / math.log1p(_RARE))
    keys = back.joined(words.pad(key_of(words.values), WORDS))

    slots = tf.where(keys != 0)
    uses, which = tf.unique(tf.cast(tf.gather_nd(keys, slots), tf.int64) * 2**32 + slots[:, 0])
    padded = tf.pad(words.pad(rarity, WORDS), [[back.window, 0], [0, 0]])
    rarities = tf.math.unsorted_segment_max(tf.gather_nd(padded, slots), which, tf.size(uses))
    uses, order = tf.math.top_k(uses, tf.size(uses))

    own = tf.cast(tf.where(uses % 2**32 >= back.window)[:, 0], tf.int32)
    use, rarity = tf.gather(uses, own), tf.gather(rarities, tf.gather(order, own))[:, None]
    rows = tf.cast(use % 2**32, tf.int32) - back.window
    distance = use[:, None] - tf.gather(tf.pad(uses, [[0, _USES]]), own[:, None] + tf.range(1, _USES + 1))
    reach = tf.minimum(tf.gather(back.index, rows), back.window)[:, None]
    near = distance <= tf.cast(reach, tf.int64)
    pairs = tf.where(near, rows[:, None] * back.window + tf.cast(distance, tf.int32) - 1, -1)

    found = tf.cast(near, tf.float32)
    special = tf.math.divide_no_nan(rarity * found, tf.reduce_sum(found, 1, keepdims=True))
    measures = [
        tf.math.unsorted_segment_sum(weights, pairs, back.size * back.window)
        for weights in (found * rarity, special, found * tf.cast(rarity > 0.6, tf.float32))
    ]
    total = tf.math.unsorted_segment_sum(rarity[:, 0], rows, back.size)
    return tf.reshape(measures, [3, -1, back.window]), total
