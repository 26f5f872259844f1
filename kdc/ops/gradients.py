"""Keeping custom gradients out of inference graphs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import tensorflow as tf

_FORWARD_ONLY = ContextVar("forward_only", default=False)


@contextmanager
def forward_only() -> Iterator[None]:
    """Trace without custom gradients, which a SavedModel cannot hold, and warns of when it is loaded."""
    token = _FORWARD_ONLY.set(True)
    try:
        yield
    finally:
        _FORWARD_ONLY.reset(token)


def is_forward_only() -> bool:
    return _FORWARD_ONLY.get()


def custom_gradient(function: Callable[..., Any]) -> Callable[..., Any]:
    """`tf.custom_gradient`, except under `forward_only`."""
    return (lambda *inputs: function(*inputs)[0]) if is_forward_only() else tf.custom_gradient(function)
