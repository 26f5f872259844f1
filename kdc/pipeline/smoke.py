"""Loading an export in a clean process, and sending it requests."""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from kdc.serving.warm_up import read_warm_up

_CLIENT = Path(__file__).with_name("client.py")
_PATIENCE = 600  # Seconds.


def against_answers(version: Path, model: Any) -> Iterator[str]:
    """Each signature must answer its warm-up request, and as the live model does."""
    requests = read_warm_up(version)
    plain = tf.nest.map_structure(np.asarray, requests)
    try:
        done = subprocess.run(
            [sys.executable, "-P", _CLIENT, version],
            input=pickle.dumps(plain),
            capture_output=True,
            timeout=_PATIENCE,
            env=os.environ | {"CUDA_VISIBLE_DEVICES": "-1"},  # This process holds the GPUs' memory.
        )
    except subprocess.TimeoutExpired:
        yield f"the export gave no answer in {_PATIENCE} s in a clean process"
        return
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()[-400:]
        yield f"the export failed in a clean process, with status {done.returncode}: {' '.join(said.split())}"
        return
    answers = pickle.loads(done.stdout)
    for name, (function, _) in model.runtime.graph.served.items():
        with tf.device("CPU"):
            expected = function(**requests[name])
        if wrong := [key for key, value in expected.items() if not _agree(answers[name][key], value.numpy())]:
            yield f"the export's {name!r} gives {wrong} that are not finite, or not the trained model's"


def _agree(served: np.ndarray, live: np.ndarray) -> bool:
    if served.dtype.kind != "f" or served.shape != live.shape:
        return np.array_equal(served, live)
    return bool(np.isfinite(served).all() and np.allclose(served, live, rtol=1e-3, atol=1e-3))
