"""Attention based dialogue context selection (ABDCS), its baselines, and a variant that copies."""
