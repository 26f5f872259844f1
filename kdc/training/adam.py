"""Adam, at the speed that a small model on a CPU needs."""

from typing import Any

import keras
import tensorflow as tf

_WARM_UP = 0.05  # The share of the steps in which an annealed rate rises.


def merge_rows(gradient: tf.IndexedSlices) -> tf.IndexedSlices:
    """Add up the parts of a sparse gradient that fall on one row."""
    rows, which = tf.unique(gradient.indices)
    values = tf.math.unsorted_segment_sum(gradient.values, which, tf.size(rows))
    return tf.IndexedSlices(values, rows, gradient.dense_shape)


@keras.saving.register_keras_serializable("kdc")
class FusedAdam(keras.optimizers.Adam):
    """Adam in one op a weight, which moves only the rows of a table that a batch used.

    With `anneal`, the rate rises over the first steps of a `fit`, and falls to zero at its end.
    """

    def __init__(self, *args: Any, anneal: bool = False, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.anneal = anneal
        with keras.name_scope(self.name, caller=self):
            self._plan = self.add_variable((2,), name="plan")  # The first step, and the number of steps.

    def plan(self, steps: int, done: int = 0) -> None:
        """Say how many steps this `fit` has, and how many of them lie behind."""
        self._plan.assign([float(self.iterations.numpy() - done), float(steps)])

    def _backend_update_step(self, grads: list[Any], variables: list[Any], learning_rate: Any) -> None:
        step = tf.cast(self.iterations, tf.float32) + 1
        rate = tf.cast(learning_rate, tf.float32) * tf.sqrt(1 - self.beta_2**step) / (1 - self.beta_1**step)
        if self.anneal:
            first, steps = tf.unstack(tf.convert_to_tensor(self._plan))
            progress = (step - first) / (steps + 1)
            factor = tf.minimum(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
            rate *= tf.where(steps > 0, tf.clip_by_value(factor, 0.01, 1.0), 1.0)
        super()._backend_update_step(grads, variables, rate)

    def update_step(self, gradient: Any, variable: tf.Variable, learning_rate: tf.Tensor) -> None:
        index = self._get_variable_index(variable)
        mean, square = self._momentums[index].value, self._velocities[index].value
        if isinstance(gradient, tf.IndexedSlices):
            gradient = merge_rows(gradient)
            rows, values = gradient.indices, gradient.values
            means = self.beta_1 * tf.gather(mean, rows) + (1 - self.beta_1) * values
            squares = self.beta_2 * tf.gather(square, rows) + (1 - self.beta_2) * tf.square(values)
            mean.scatter_update(tf.IndexedSlices(means, rows))
            square.scatter_update(tf.IndexedSlices(squares, rows))
            variable.scatter_sub(
                tf.IndexedSlices(learning_rate * means / (tf.sqrt(squares) + self.epsilon), rows)
            )
            return
        # The rate already holds the bias correction, so the op is given powers of zero.
        constants = {"beta1_power": 0.0, "beta2_power": 0.0, "beta1": self.beta_1, "beta2": self.beta_2}
        handles = {"var": variable.handle, "m": mean.handle, "v": square.handle}
        tf.raw_ops.ResourceApplyAdam(
            **handles, **constants, lr=learning_rate, epsilon=self.epsilon, grad=gradient
        )

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"anneal": self.anneal}


class Annealing(keras.callbacks.Callback):
    """Tells the optimizer how long a `fit` is. Where a dataset does not say, the first epoch is counted."""

    def __init__(self, guess: int) -> None:
        super().__init__()
        self.steps = guess
        self.counted = False

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        steps = self.steps if self.counted else self.params["steps"] or self.steps
        self.model.optimizer.plan(steps * self.params["epochs"], done=steps * epoch)
        self.started = int(self.model.optimizer.iterations.numpy())

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.steps, self.counted = int(self.model.optimizer.iterations.numpy()) - self.started, True
