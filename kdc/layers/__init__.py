"""Keras layers that the models share, and that work in anyone's model."""

import keras

from kdc.layers.cell import PeepholeCoupledLSTMCell
from kdc.layers.context_attention import ContextSelectionAttention
from kdc.layers.enablement_attention import EnablementAttention

__all__ = ["ContextSelectionAttention", "EnablementAttention", "PeepholeCoupledLSTMCell"]

if keras.config.backend() == "tensorflow":  # The three above run on any back end.
    from kdc.layers.encoder import SentenceEncoder
    from kdc.layers.tokenizer import Tokenizer

    __all__ += ["SentenceEncoder", "Tokenizer"]
