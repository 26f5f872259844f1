"""The work behind `kdc train` and `kdc evaluate`, which the pipeline shares."""
