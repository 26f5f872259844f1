"""Reading serialised `tf.Example`s so that a bad one fails no other.

TensorFlow's parsers raise an error for the whole batch, which a server fills with several users' requests,
over one broken example or one number in place of a text. So the wire format is walked here, in core ops:

    Example  { 1: Features { 1: Entry { 1: name, 2: Feature { 1: BytesList { 1: item ... } } } ... } }
"""

from collections.abc import Mapping, Sequence
from typing import Any

import tensorflow as tf

from kdc.limits import MAX_ENABLED
from kdc.ops.sequences import STRINGS

MAX_EXAMPLE = 2**20  # Bytes.
MAX_FEATURES = 256

_FIRST, _SECOND = 0x0A, 0x12  # The tags of fields 1 and 2, where a length follows.
_LENGTH_BYTES = 3  # Of seven bits each, which is enough for MAX_EXAMPLE.


def example_of(features: Mapping[str, Sequence[str]]) -> bytes:
    example = tf.train.Example()
    for name, items in features.items():
        example.features.feature[name].bytes_list.value.extend(item.encode() for item in items)
    return example.SerializeToString(deterministic=True)


def read_examples(examples: tf.Tensor, names: Sequence[str]) -> dict[str, tf.Tensor]:
    """One string a row for each named feature, with its items joined by line breaks.

    An absent feature is empty. So is every feature of an example that is broken, is past a limit, or has
    numbers under one of the names.
    """
    count, faults = tf.size(examples), []

    def open_up(messages: tf.Tensor, rows: tf.Tensor, most: int = MAX_FEATURES) -> Any:
        tags, contents, owners, broken = _fields(messages, most)
        faults.append(tf.gather(rows, broken))
        return tags, contents, owners, tf.gather(rows, owners)

    large = tf.strings.length(examples) > MAX_EXAMPLE
    _, maps, _, rows = open_up(tf.where(large, "", examples), tf.range(count))
    _, entries, _, rows = open_up(maps, rows)
    tags, parts, owners, _ = open_up(entries, rows)
    keys, features = (_last(parts, tf.where(tf.equal(tags, tag), owners, -1), tf.size(entries))
                      for tag in (_FIRST, _SECOND))  # fmt: skip

    # A slot for each name of each row. Of two entries with one name the later counts, as in any proto map.
    matches = tf.equal(keys[:, None], list(names))
    slots = rows * len(names) + tf.argmax(matches, 1, tf.int32)
    features = _last(features, tf.where(tf.reduce_any(matches, 1), slots, -1), count * len(names))
    kinds, lists, slots, rows = open_up(features, tf.range(tf.size(features)) // len(names), 1)
    faults.append(tf.boolean_mask(rows, tf.not_equal(kinds, _FIRST) & tf.not_equal(lists, "")))
    _, items, owners, _ = open_up(lists, rows, MAX_ENABLED)

    # As in `joined`, an empty item is a space.
    items = tf.strings.regex_replace(items, "\n|^$", " ")
    texts = tf.strings.unsorted_segment_join(items, tf.gather(slots, owners), tf.size(features), "\n")
    faulty = tf.concat(faults, 0)
    sound = tf.equal(tf.math.unsorted_segment_sum(tf.ones_like(faulty), faulty, count), 0)
    columns = tf.where(sound[:, None], tf.reshape(texts, [count, len(names)]), "")
    return dict(zip(names, tf.unstack(columns, len(names), axis=1), strict=True))


def _last(strings: tf.Tensor, groups: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    """The last string of each group, or an empty one. Group −1 is left out."""
    places = tf.math.unsorted_segment_max(tf.range(tf.size(strings)) + 1, groups, count)
    return tf.gather(tf.concat([[""], strings], 0), tf.maximum(places, 0))


@tf.function(input_signature=[STRINGS, tf.TensorSpec([], tf.int32)], autograph=False)
def _fields(messages: tf.Tensor, most: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor, tf.Tensor]:
    """Read protos side by side, a field at a time. Each field is a tag, a length and so many bytes.

    Returns the tag, the content and the message of each field, and the messages that could not be read
    to their end in `most` such fields. Fields come in the order of their messages.
    """
    lengths, whole = tf.strings.length(messages), tf.strings.reduce_join(messages)
    ends = tf.cumsum(lengths)

    def step(number: tf.Tensor, going: tf.Tensor, at: tf.Tensor, found: tf.TensorArray) -> Any:
        heads = tf.strings.substr(whole[None], at, tf.fill(tf.shape(at), 1 + _LENGTH_BYTES))
        heads = tf.cast(tf.io.decode_raw(heads, tf.uint8, fixed_length=1 + _LENGTH_BYTES), tf.int32)
        tags, digits = heads[:, 0], heads[:, 1:]
        used = tf.math.cumprod(digits // 128, 1, exclusive=True)
        start = at + 1 + tf.reduce_sum(used, 1)
        size = tf.reduce_sum(used * (digits % 128) * [128**place for place in range(_LENGTH_BYTES)], 1)
        left = tf.gather(ends, going) - start - size
        sound = tf.equal(tags % 8, 2) & (tags < 128) & (tf.reduce_min(digits, 1) < 128) & (left >= 0)
        found = found.write(number, tf.stack([going, tags, start, tf.where(sound, size, -1)], 1))
        more = tf.where(sound & (left > 0))[:, 0]
        return number + 1, tf.gather(going, more), tf.gather(start + size, more), found

    going = tf.cast(tf.where(lengths > 0)[:, 0], tf.int32)
    found = tf.TensorArray(tf.int32, 1, dynamic_size=True, infer_shape=False, element_shape=[None, 4])
    _, unfinished, _, found = tf.while_loop(
        lambda number, going, *_: (number <= most) & (tf.size(going) > 0),
        step,
        (1, going, tf.gather(ends - lengths, going), found.write(0, tf.zeros([0, 4], tf.int32))),
    )
    found = found.concat()
    sound = found[:, 3] >= 0
    broken, found = tf.boolean_mask(found[:, 0], ~sound), tf.boolean_mask(found, sound)
    owners, tags, starts, sizes = tf.unstack(tf.gather(found, tf.argsort(found[:, 2])), 4, axis=1)
    return tags, tf.strings.substr(whole[None], starts, sizes), owners, tf.concat([broken, unfinished], 0)
