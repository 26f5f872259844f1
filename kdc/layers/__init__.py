"""Keras layers that the models share, and that work in anyone's model."""

from kdc.layers.cell import PeepholeCoupledLSTMCell
from kdc.layers.context_attention import ContextSelectionAttention
from kdc.layers.enablement_attention import EnablementAttention
from kdc.layers.encoder import SentenceEncoder
from kdc.layers.tokenizer import Tokenizer

__all__ = [
    "ContextSelectionAttention",
    "EnablementAttention",
    "PeepholeCoupledLSTMCell",
    "SentenceEncoder",
    "Tokenizer",
]
