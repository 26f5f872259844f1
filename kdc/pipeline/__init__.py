"""From data to a served version: check, train, compare, push."""
