"""What is worked out about messages and pairs of them without any weight."""
