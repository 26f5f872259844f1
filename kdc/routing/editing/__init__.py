"""Adding, removing and renaming domains, with none of the old training data."""
