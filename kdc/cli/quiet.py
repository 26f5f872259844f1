"""Starting TensorFlow quickly, and without its log lines."""

import atexit
import gc
import logging
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from kdc.parallel import CORES

log = logging.getLogger(__name__)

ENVIRONMENT = {
    "TF_CPP_MIN_LOG_LEVEL": "3",
    # oneDNN prepares a kernel for each new shape, and these models' shapes change at every step.
    "TF_ENABLE_ONEDNN_OPTS": "0",
    # Reuse the memory of large tensors, in place of asking the system for fresh pages at every step.
    "TF_CPU_ALLOCATOR_USE_BFC": "true",
    # The ops are small, and two can mostly run side by side. Sharing each among all cores is slower.
    "TF_NUM_INTRAOP_THREADS": str(max(CORES // 2, 1)),
}


@contextmanager
def shut_stderr() -> Iterator[None]:
    """Also to native code."""
    sys.stderr.flush()
    kept = os.dup(2)
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)


@cache
def start_tensorflow() -> None:
    """Some lines are written before TensorFlow reads its log level, so stderr is shut while it starts."""
    # Searching TensorFlow's million lasting objects for cycles would take seconds, as it starts and at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    os.environ["KERAS_BACKEND"] = "tensorflow"
    for variable, value in ENVIRONMENT.items():
        os.environ.setdefault(variable, value)
    with shut_stderr():
        import tensorflow as tf

        tf.config.list_physical_devices()
    for name in ("tensorflow", "absl", "huggingface_hub"):
        logging.getLogger(name).setLevel(logging.ERROR)


def start_if_needed(*sources: str | None) -> None:
    """Reading a `tfds:` corpus would start TensorFlow with all its noise."""
    if any(source and source.startswith("tfds:") for source in sources):
        start_tensorflow()


def start_training(large_ops: bool = False) -> None:
    """Start TensorFlow, and say so if it cannot use a GPU, as its own warning is hidden."""
    if large_ops:  # As a transformer has, for which oneDNN's kernels are worth preparing.
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    start_tensorflow()
    import tensorflow as tf

    if not tf.config.list_physical_devices("GPU") and _has_nvidia_gpu():
        log.warning(
            "TensorFlow cannot use this machine's NVIDIA GPU, so training runs on the CPU; "
            'to add the CUDA libraries, run `pip install ".[gpu]"` in kdc\'s folder.'
        )


def _has_nvidia_gpu() -> bool:
    """Whether the driver lists one, and the user has not hidden them all, as with an empty value or -1."""
    if not re.match(r"\s*(\d|GPU-|MIG-)", os.environ.get("CUDA_VISIBLE_DEVICES", "0")):
        return False
    try:
        return subprocess.run(["nvidia-smi", "-L"], capture_output=True, timeout=5).stdout.startswith(b"GPU ")
    except (OSError, subprocess.TimeoutExpired):
        return False
