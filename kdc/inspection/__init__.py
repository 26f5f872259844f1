"""Why a router answers as it does, and what its traffic and training data show."""
