"""Choosing between the packed and the padded LSTM path."""

from typing import Any

import tensorflow as tf

from kdc.ops import packed_lstm, padded_lstm
from kdc.ops.gradients import is_forward_only
from kdc.ops.sequences import Sequences, take


def is_packed(cell: Any) -> bool:
    """The packed path is for float32 on a CPU, which is also what an export is made for."""
    on_cpu = is_forward_only() or not tf.config.get_visible_devices("GPU")
    return on_cpu and cell.compute_dtype == "float32" and not padded_lstm.uses_xla()


def unroll(
    cell: Any,
    table: tf.Tensor,
    sequences: Sequences,
    dropout_mask: tf.Tensor | None = None,
    offsets: tf.Tensor | None = None,
) -> tf.Tensor:
    """The output after each item of some sequences, whose values are row numbers in `table`."""
    if not is_packed(cell):
        width = tf.maximum(sequences.longest, 1)
        inputs = sequences.pad(tf.gather(table, sequences.values), width)
        valid = tf.sequence_mask(sequences.lengths, width)
        outputs = padded_lstm.scan(cell, inputs, valid, False, dropout_mask, offsets)
        return sequences.unpad(tf.cast(outputs, table.dtype))
    schedule = packed_lstm.Schedule.of(sequences)
    projected = take(cell.project(table), tf.gather(sequences.values, schedule.items))
    if offsets is not None:
        projected += take(offsets, tf.gather(sequences.rows, schedule.items))
    return take(packed_lstm.scan(cell, projected, schedule.sizes, dropout_mask), schedule.slots)
