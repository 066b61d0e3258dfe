"""Pages that show how a model came to its answers."""
