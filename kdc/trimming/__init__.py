"""Choosing the earlier messages that a prompt needs, with no training and no TensorFlow."""

from kdc.trimming.budget import trim
from kdc.trimming.selection import relevance, select, with_only
from kdc.trimming.tokens import estimate_tokens
from kdc.trimming.vectors import download

__all__ = ["download", "estimate_tokens", "relevance", "select", "trim", "with_only"]
