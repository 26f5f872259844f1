"""The default learning-rate schedule."""

from typing import Any

import keras
import numpy as np
from keras import ops

_WARM_UP = 0.05  # The share of the steps in which the rate rises.


class WarmUpLinearDecay(keras.optimizers.schedules.LearningRateSchedule):
    """Rises to `peak` over the first twentieth of the steps, and then falls to a hundredth of it."""

    def __init__(self, peak: float, steps: int) -> None:
        self.peak, self.steps = peak, steps

    def __call__(self, step: Any) -> Any:
        progress = (ops.cast(step, "float32") + 1) / (self.steps + 1)
        return self.peak * ops.clip(
            ops.minimum(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP)), 0.01, 1
        )

    def get_config(self) -> dict[str, Any]:
        return {"peak": self.peak, "steps": self.steps}


class Annealing(keras.callbacks.Callback):
    """Writes a schedule to the optimizer's learning rate, until anything else sets that.

    An optimizer that held the schedule itself would refuse every callback that sets its rate.
    """

    def __init__(self, schedule: WarmUpLinearDecay) -> None:
        super().__init__()
        self.schedule, self.written = schedule, None

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        steps = self.params["steps"]
        self.rates = ops.convert_to_numpy(self.schedule(np.arange(epoch * steps, (epoch + 1) * steps)))
        self.variable = self.model.optimizer.learning_rate.value

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        if self.written is None or self.variable.numpy() == self.written:
            self.written = self.rates[batch]
            self.variable.assign(self.written, read_value=False)
