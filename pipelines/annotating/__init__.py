"""Running annotators over a corpus or texts, and mining marker pairs from prose."""
