"""Text in, annotations out. Internal: the public names are in ``rlnli``."""
