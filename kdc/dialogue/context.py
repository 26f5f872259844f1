"""What the earlier turns give the decoder: equations 1 to 8, and HRED's summary."""

from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from kdc.dialogue.batch import Talk
from kdc.dialogue.settings import DialogueSettings
from kdc.layers.cell import PeepholeCoupledLSTMCell
from kdc.layers.context_attention import ContextSelectionAttention
from kdc.layers.gradients import product
from kdc.layers.scan import Schedule, scan
from kdc.layers.sequences import Sequences


class Context(NamedTuple):
    """An entry for each turn, and one for the turn that would come next. It sees only earlier turns."""

    condition: tf.Tensor  # [conversations, turns + 1, width]
    log_attention: tf.Tensor  # [conversations, turns + 1, turns + 2], with D_0 first. None under HRED.


class ContextReader(keras.layers.Layer):
    def __init__(self, settings: DialogueSettings, width: int) -> None:
        super().__init__()
        self.parts, self.pace = settings.parts, settings.pace
        self.width = width * (self.parts.summary + self.parts.selection)
        if self.parts.summary:
            self.summary = PeepholeCoupledLSTMCell(width)
            self.summary.build((None, width))
        if self.parts.selection:
            self.attention = ContextSelectionAttention(settings.scoring, settings.units)
            self.attention.build((None, width), (None, None, width))
            self.update = keras.layers.Dense(width, "tanh")
            self.update.build((None, 3 * width))
        if self.parts.copying:
            self.recency = self.add_weight((settings.window + 1,), "zeros", name="recency")
            self.recency.assign(1 - np.log(np.arange(settings.window + 1).clip(1)))
        self.built = True

    def read(self, talk: Talk, vectors: tf.Tensor) -> Context:
        """`vectors` holds `D_i` for each turn."""
        conditions, log_attention = [], None
        if self.parts.selection:
            selected, log_attention = self.select(talk.turns.pad(vectors, talk.turns.longest + 1))
            conditions.append(min(2 * self.pace, 1) * selected)
        if self.parts.summary:
            conditions.append(self.summarise(talk.turns, vectors))
        return Context(tf.concat(conditions, 2), log_attention)

    def summarise(self, turns: Sequences, vectors: tf.Tensor) -> tf.Tensor:
        schedule = Schedule.of(turns)
        states = scan(self.summary, tf.gather(self.summary.project(vectors), schedule.items), schedule.sizes)
        return tf.pad(turns.pad(tf.gather(states, schedule.slots)), [[0, 0], [1, 0], [0, 0]])

    def select(self, turns: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Return `C_t` and `log α_t` for each of `[conversations, turns, width]`."""
        count, paced = tf.shape(turns)[1], self.pace * turns
        keys = self.attention.keys(paced)
        back = tf.range(count)[:, None] - tf.range(count)
        priors = tf.zeros_like(back, tf.float32)
        if self.parts.copying:
            priors = tf.gather(
                tf.convert_to_tensor(self.recency), tf.clip_by_value(back, 0, self.recency.shape[0] - 1)
            )

        # `update` is linear in `[R, D, C]` before its tanh, so only `R`'s product has to be in the loop.
        of_state, of_turn, of_context = tf.split(self.update.kernel, 3)
        own, offered = (keras.ops.matmul(paced, kernel) for kernel in (of_turn, of_context))

        def step(carried: Any, now: Any) -> Any:
            state, (turn, earlier, prior) = self.pace * carried[0], now
            log_weights = tf.nn.log_softmax(self.attention.scores(state, keys, earlier, prior))
            context = self.attention.mix(tf.exp(log_weights), offered)
            return tf.tanh(product(state, of_state) + turn + context), log_weights

        start = (tf.zeros_like(turns[:, 0]), tf.zeros([tf.shape(turns)[0], count + 1]))
        by_turn = (tf.transpose(own + self.update.bias, [1, 0, 2]), back > 0, priors)
        log_weights = tf.transpose(tf.scan(step, by_turn, start)[1], [1, 0, 2])
        return tf.matmul(tf.exp(log_weights[:, :, 1:]), turns), log_weights
