"""A router as a LiteRT folder. Writing one needs TensorFlow, and answering from one does not."""
