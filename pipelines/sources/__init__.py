"""Public corpora and their downloads."""
