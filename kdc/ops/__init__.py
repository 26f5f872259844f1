"""Tensor functions behind the layers: ragged sequences, seeded draws and the two LSTM paths."""
