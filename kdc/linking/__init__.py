"""Reply links, threads and context selection."""
