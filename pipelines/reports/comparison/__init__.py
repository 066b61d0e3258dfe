"""The statistics and tables of ``compare``."""
