"""What the model families share in training: the gradient step, the teacher, batching and TensorBoard."""
