"""A task gives the training loop its batches, its objective and its metrics."""
