"""What the earlier turns give the decoder: equations 1 to 8, and HRED's summary."""

from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from kdc.dialogue.preprocessor import Packed
from kdc.dialogue.settings import DialogueSettings
from kdc.layers import ContextSelectionAttention, PeepholeCoupledLSTMCell
from kdc.ops.lstm import unroll
from kdc.training.blocks import Block, built, dense

_OVERLAP_MULTIPLIER = 4.0  # Of its learning rate.


class Context(NamedTuple):
    """An entry for each turn, and one for the turn that would come next. It sees only earlier turns."""

    condition: tf.Tensor  # [conversations, turns + 1, width]
    log_attention: tf.Tensor  # [conversations, turns + 1, turns + 2], with D_0 first. None under HRED.


class ContextEncoder(Block):
    def __init__(self, settings: DialogueSettings, width: int, pieces: int) -> None:
        super().__init__(name="context")
        self.parts, self.pace = settings.parts, settings.pace
        self.width = width * (self.parts.summary + self.parts.selection)
        if self.parts.summary:
            self.summary = built(PeepholeCoupledLSTMCell(width, name="summary"), width)
        if self.parts.selection:
            attention = ContextSelectionAttention(
                settings.scoring, settings.units, name="attention", dtype="float32"
            )
            self.attention = built(attention, width, (None, width))
            self.update = dense(3 * width, width, "update", activation="tanh")
            # Were the scorer's inputs small, its tanh would be linear, and no score would depend on `R`.
            for kernel in [*attention.weights, self.update.kernel]:
                if kernel.name.endswith("kernel"):
                    kernel.assign(kernel / self.pace)
        self.overlap = None
        if self.parts.selection and settings.overlap:
            self.overlap = self.add_weight((pieces,), "zeros", name="overlap")
        if self.parts.copying:
            self.recency = self.add_weight((settings.window + 1,), "zeros", name="recency")
            self.recency.assign(1 - np.log(np.arange(settings.window + 1).clip(1)))

    def call(self, vectors: tf.Tensor, batch: Packed, training: bool = False) -> Context:
        """`vectors` holds `D_i` for each turn."""
        conditions, log_attention, turns = [], None, batch.turns
        if self.parts.selection:
            selected, log_attention = self.select(turns.pad(vectors, turns.longest + 1), self._prior(batch))
            conditions.append(min(2 * self.pace, 1) * selected)
        if self.parts.summary:
            states = unroll(self.summary, vectors, turns._replace(values=tf.range(tf.size(turns.rows))))
            conditions.append(tf.pad(turns.pad(states), [[0, 0], [1, 0], [0, 0]]))
        return Context(tf.concat(conditions, 2), log_attention)

    def _prior(self, batch: Packed) -> tf.Tensor:
        """What kdc adds to `F`, as `[conversations or 1, turns + 1, turns + 1]`."""
        back = tf.range(count := batch.turns.longest + 1)[:, None] - tf.range(count)
        prior = tf.zeros_like(back, tf.float32)[None]
        if self.parts.copying:
            distances = tf.clip_by_value(back, 0, self.recency.shape[0] - 1)
            prior += tf.gather(tf.convert_to_tensor(self.recency), distances)
        if self.overlap is not None:
            ids, has = batch.by_turn(tf.ones_like(batch.pieces.values, tf.float32))
            weights = _OVERLAP_MULTIPLIER * tf.gather(tf.convert_to_tensor(self.overlap), ids)
            shared = tf.matmul(tf.roll(has, 1, 1) * weights, has, transpose_b=True)  # With the latest turn.
            prior += tf.where(back > 1, shared, 0.0)
        return prior

    def select(self, turns: tf.Tensor, prior: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Return `C_t` and `log α_t` for each of `[conversations, turns, width]`."""
        count, paced = tf.shape(turns)[1], self.pace * turns
        keys = self.attention.project(paced)
        back = tf.range(count)[:, None] - tf.range(count)

        # `update` is linear in `[R, D, C]` before its tanh, so only `R`'s product has to be in the loop.
        of_state, of_turn, of_context = tf.split(self.update.kernel, 3)
        own, offered = (keras.ops.matmul(paced, kernel) for kernel in (of_turn, of_context))

        def step(carried: Any, now: Any) -> Any:
            state, (turn, earlier, prior) = self.pace * carried[0], now
            context, logits = self.attention(state, offered, earlier, prior, keys=keys, return_logits=True)
            return tf.tanh(tf.matmul(state, of_state) + turn + context), logits

        start = (tf.zeros_like(turns[:, 0]), tf.zeros([tf.shape(turns)[0], count + 1]))
        by_turn = (tf.transpose(own + self.update.bias, [1, 0, 2]), back > 0, tf.transpose(prior, [1, 0, 2]))
        log_weights = tf.nn.log_softmax(tf.transpose(tf.scan(step, by_turn, start)[1], [1, 0, 2]))
        return tf.matmul(tf.exp(log_weights[:, :, 1:]), turns), log_weights
