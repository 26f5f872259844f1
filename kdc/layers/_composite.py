"""The base of layers that are made of others."""

from collections import deque

import keras


class Composite(keras.layers.Layer):
    @property
    def layers(self) -> deque[keras.layers.Layer]:
        """What `summary` shows inside it. From a list, Keras would save them under their classes' names."""
        return deque(self._flatten_layers(include_self=False, recursive=False))
