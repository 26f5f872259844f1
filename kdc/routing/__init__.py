"""Which domain a user means: supervised domain enablement attention, and what goes beyond it."""
