"""What `fit` adds to Keras's: the teacher, the schedule, resuming and calibration."""

import logging
from typing import Any

import keras
import tensorflow as tf
from keras.callbacks import BackupAndRestore, Callback, LambdaCallback, SwapEMAWeights, TensorBoard

from kdc.errors import KdcError
from kdc.training import inputs
from kdc.training.resume import Resume, describe_data
from kdc.training.schedule import Annealing, WarmUpLinearDecay
from kdc.training.snapshot import Snapshot, Teacher
from kdc.training.strategy import from_chief, has_workers, is_chief
from kdc.training.summaries import Summaries

log = logging.getLogger(__name__)

FINE_TUNING_RATE = 0.1  # Of the first training's.
_SCHEDULERS = (keras.callbacks.LearningRateScheduler, keras.callbacks.ReduceLROnPlateau)


def fit(
    model: Any,
    train: tf.data.Dataset,
    dev: tf.data.Dataset | None,
    callbacks: list[Callback],
    epochs: int,
    initial_epoch: int = 0,
    steps_per_epoch: int | None = None,
    validation_steps: int | None = None,
    **options: Any,
) -> keras.callbacks.History:
    _build(model)
    dev = None if dev is None else dev.take(-1 if validation_steps is None else validation_steps)
    fine_tuning, optimizer = model.trained and not initial_epoch, model.optimizer
    resume = _resume_of(callbacks)

    # With or without backups, one pass of the dataset is begun here, so its later shuffles are the same.
    data = describe_data(train, whole=resume is not None)
    if not (steps := steps_per_epoch or data.batches):
        raise KdcError("The dataset is empty, or has no end and needs `steps_per_epoch`.")
    snapshot = Snapshot(model, validated=dev is not None)
    finalize = model.finalizer(train, dev, fine_tuning)
    if fine_tuning and dev is not None:
        snapshot.require_at_least(model.evaluate(dev, verbose=0, return_dict=True))

    own, rate = [snapshot], float(keras.ops.convert_to_numpy(optimizer.learning_rate))
    scheduled = model.has_default_optimizer and not any(isinstance(each, _SCHEDULERS) for each in callbacks)
    lowered = scheduled and fine_tuning and abs(rate / model.settings.learning_rate - 1) < 1e-6
    peak = rate * FINE_TUNING_RATE if lowered else rate
    if scheduled and model.settings.anneal:
        own.append(Annealing(WarmUpLinearDecay(peak, epochs * steps)))
    callbacks = _with_ema(
        [*own, *_adapted(callbacks, model, data.first if dev is None else next(dev.as_numpy_iterator()))],
        optimizer,
    )
    try:
        if lowered:
            optimizer.learning_rate = peak
        if resume:
            run = {"epochs": epochs, "steps": steps, "validation_freq": options.get("validation_freq")}
            if done := resume.restore(snapshot, data, dev, run):
                initial_epoch = epochs if snapshot.stopped else done
            callbacks.append(resume)  # It comes last, to see what the others have decided.

        # One stream for all epochs. Skipping what is done replays any dataset's own shuffling.
        stream = train.repeat().skip(initial_epoch * steps).take(max(epochs - initial_epoch, 1) * steps)
        validation, validation_steps = (None, None) if dev is None else inputs.one_pass(model, dev, None)
        model.before_saving = finalize
        history = keras.Model.fit(
            model,
            inputs.distribute(model, stream, first_step=int(optimizer.iterations.numpy())),
            epochs=epochs,
            callbacks=callbacks,
            validation_data=validation,
            shuffle=False,
            initial_epoch=initial_epoch,
            steps_per_epoch=steps,
            validation_steps=validation_steps,
            **options,
        )
    finally:
        model.before_saving = None
        if scheduled:
            optimizer.learning_rate = rate
    snapshot.finish()
    finalize()
    model.trained = True
    if resume and not resume.keep:
        resume.discard()
    return history


def _build(model: Any) -> None:
    with (strategy := model.distribute_strategy).scope():
        model.teacher = model.teacher or Teacher(model.new_backbone())
        if not model.optimizer.built:
            model.optimizer.build(model.trainable_weights)
    if has_workers(strategy):  # Each worker initialized its own weights, and processors round differently.
        for weight in model.backbone.weights:
            weight.assign(from_chief(strategy, weight.numpy()))


def _resume_of(callbacks: list[Callback]) -> Resume | None:
    for callback in callbacks:
        if isinstance(callback, Resume):
            return callback
        if isinstance(callback, BackupAndRestore):
            if callback.save_freq != "epoch":
                log.warning("A kdc model is backed up after each epoch, whatever `save_freq` says.")
            return Resume(callback.backup_dir, keep=not callback.delete_checkpoint)
    return None


def _adapted(callbacks: list[Callback], model: Any, batch: Any) -> list[Callback]:
    """The user's callbacks, less the backups. Only the chief logs, and monitors learn which way is better."""
    directions, kept = {each.name: getattr(each, "_direction", None) for each in reversed(model.metrics)}, []
    for callback in callbacks:
        if getattr(callback, "mode", None) == "auto" and (
            way := directions.get(getattr(callback, "monitor", "").removeprefix("val_"))
        ):
            callback.mode = "max" if way == "up" else "min"
        if not isinstance(callback, BackupAndRestore | Resume | TensorBoard):
            kept.append(callback)
        elif isinstance(callback, TensorBoard) and is_chief(model.distribute_strategy):
            kept += [Summaries(callback.log_dir, batch[0]), callback]
    return kept


def _with_ema(callbacks: list[Callback], optimizer: Any) -> list[Callback]:
    """Under `use_ema`, the averaged weights are the ones that are scored, kept and checkpointed."""
    if not getattr(optimizer, "inner_optimizer", optimizer).use_ema:
        return callbacks
    swap = SwapEMAWeights(swap_on_epoch=True)
    others = [each for each in callbacks if not isinstance(each, SwapEMAWeights)]
    return [swap, *others, LambdaCallback(on_epoch_end=swap.on_epoch_begin)]  # That swaps them back.
