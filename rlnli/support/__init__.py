"""Plumbing that knows nothing of texts or models: files, safe writing, processes, precision."""
