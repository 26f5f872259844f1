"""Starting TensorFlow quickly, and without its log lines."""

import atexit
import gc
import logging
import os
import sys
from functools import cache


@cache
def start_tensorflow() -> None:
    """Some lines are written before TensorFlow reads its log level, so stderr is shut while it starts."""
    # Searching TensorFlow's million lasting objects for cycles would take seconds, as it starts and at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    sys.stderr.flush()
    kept = os.dup(2)
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), 2)
    try:
        import tensorflow as tf

        tf.config.list_physical_devices()
    finally:
        os.dup2(kept, 2)
        os.close(kept)
    for name in ("tensorflow", "absl", "huggingface_hub"):
        logging.getLogger(name).setLevel(logging.ERROR)
