"""What `fit` makes of its callbacks and datasets before it hands them to Keras."""

import logging
from dataclasses import asdict
from typing import Any

from keras.callbacks import BackupAndRestore, Callback, TensorBoard

from kdc.training.batches import plan_of
from kdc.training.board import Summaries
from kdc.training.fingerprint import fingerprint
from kdc.training.resume import Resume
from kdc.training.strategy import has_workers, is_chief

log = logging.getLogger(__name__)


def adopt(callbacks: list[Callback], model: Any, shown: Any) -> tuple[list[Callback], Resume | None]:
    """The callbacks to run in place of the user's, and the one of them that resumes."""
    kept, resume = [], None
    for callback in callbacks:
        if isinstance(callback, BackupAndRestore):
            if callback.save_freq != "epoch":
                log.warning("A kdc model is backed up after each epoch, whatever `save_freq` says.")
            resume = Resume(callback.backup_dir, keep=not callback.delete_checkpoint)
        elif isinstance(callback, Resume):
            resume = callback
        elif not isinstance(callback, TensorBoard):
            kept.append(callback)
        elif is_chief(model.distribute_strategy):
            features, _ = next(iter(plan.dataset() if (plan := plan_of(shown)) else shown))
            kept += [Summaries(callback.log_dir, features), callback]
    return kept + [resume] * bool(resume), resume  # It comes last, to see what the others have decided.


def describe(model: Any, train: Any, dev: Any) -> dict[str, Any]:
    """What must be the same for one run to go on from another."""
    vocabulary = {name: value for name, value in model.get_config().items() if name != "settings"}
    optimizer = model.optimizer.get_config() | {
        "name": type(model.optimizer).__name__
    }  # Keras numbers names.
    return asdict(model.settings) | {
        "data": [_contents(train), fingerprint([vocabulary])],
        "dev data": _contents(dev),
        "optimizer": optimizer,
        "network": fingerprint(tuple(variable.shape) for variable in model.network.variables),
    }


def _contents(dataset: Any) -> str | int | None:
    """Of a user's own pipeline, which may be random or endless, only the length can be known."""
    if plan := plan_of(dataset):
        return plan.fingerprint()
    if dataset is None:
        return None
    return int(dataset.cardinality() if callable(dataset.cardinality) else dataset.cardinality)


def feed(model: Any, arguments: dict[str, Any]) -> dict[str, Any]:
    """`fit`'s arguments, with each planned dataset at the pass that is due, and sharded among workers.

    The pass follows from the optimizer's steps, so neither a restart nor a look at the dataset changes it.
    """
    strategy, fed = model.distribute_strategy, arguments | {"shuffle": False}  # A dataset shuffles itself.
    for data, steps in (("x", "steps_per_epoch"), ("validation_data", "validation_steps")):
        if plan := plan_of(fed[data]):
            first_pass = int(model.optimizer.iterations.numpy()) // plan.steps
            if has_workers(strategy):
                fed[data] = plan.shards(strategy, first_pass)
                fed[steps] = min(fed.get(steps) or plan.steps, plan.steps)
            else:
                fed[data] = plan.dataset(first_pass)
    return fed
