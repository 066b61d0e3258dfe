"""Records into batches of numpy arrays, so that an export needs no torch."""
