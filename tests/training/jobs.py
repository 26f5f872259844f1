"""What the tests run in other processes, which they can kill."""

import json
import multiprocessing
import os
import pickle
import pkgutil
import signal
import socket
import sys
from contextlib import ExitStack
from itertools import count

import pytest

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="It needs fork and SIGKILL")
slow = pytest.mark.skipif(not os.environ.get("KDC_SLOW_TESTS"), reason="Set KDC_SLOW_TESTS=1 to run it")
KILLED = -9


class Job:
    """Calls a function in a new process, forked from one that has only imported TensorFlow.

    `kill_at` names a function, and the call of it at which the process gets SIGKILL.
    """

    numbers = count()

    def __init__(self, folder, function, *arguments, kill_at=None, environment=None):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["kdc.cli", "kdc.routing.model", "kdc.pipeline.train", "pytest"])
        self.stem = folder / f"job-{next(self.numbers)}"
        work = self.stem, function, arguments, kill_at, environment or {}
        self.process = context.Process(target=_work, args=work, daemon=True)
        self.process.start()

    def wait(self):
        self.process.join(300)
        self.process.kill()
        self.status, self.err = self.process.exitcode, self.stem.with_suffix(".err").read_text()
        self.result = pickle.loads(self.stem.read_bytes()) if self.stem.exists() else None
        return self


def _work(stem, function, arguments, kill_at, environment):
    os.environ.update(environment)
    os.dup2(os.open(stem.with_suffix(".err"), os.O_WRONLY | os.O_CREAT), 2)
    if kill_at:
        place, _, name = kill_at[0].rpartition(".")
        owner, calls = pkgutil.resolve_name(place), count(1)
        real = getattr(owner, name)

        def fatal(*args, **kwargs):
            if next(calls) == kill_at[1]:
                os.kill(os.getpid(), signal.SIGKILL)
            return real(*args, **kwargs)

        setattr(owner, name, fatal)
    stem.write_bytes(pickle.dumps(function(*arguments)))


def tf_configs(workers=2):
    """The environment of each worker, on free ports."""
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(workers)]
        cluster = {"worker": [f"127.0.0.1:{each.getsockname()[1]}" for each in sockets]}
    tasks = ({"type": "worker", "index": index} for index in range(workers))
    return [{"TF_CONFIG": json.dumps({"cluster": cluster, "task": task})} for task in tasks]


def command(folder, *words):
    from kdc.cli import main

    os.chdir(folder)
    sys.argv = ["kdc", *map(str, words)]
    main()


def toy(folder, changes=None):
    """Train a toy with backups, and return the outcome, the history and the rows of its training batches."""
    import keras
    from training.toy import Toy

    from kdc.training.strategy import cluster

    with cluster() as strategy:
        with strategy.scope():
            model = Toy(**changes or {})
        outcome, history = model.learn(
            keras.callbacks.BackupAndRestore(folder), then=lambda rows: rows.prefetch(1)
        )
    return outcome, history.history, model.preprocessor.seen


def train(data, output, settings, logdir=None):
    """Train a router as `kdc train` does, and return its history and weights."""
    import keras

    from kdc.pipeline.train import train

    boards = [keras.callbacks.TensorBoard(logdir)] if logdir else []
    model = train("domains", data[0], output, dev=data[1], callbacks=boards, **settings)
    return model.history.history, model.backbone.get_weights()
