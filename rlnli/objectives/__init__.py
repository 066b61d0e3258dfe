"""Losses and rewards. They see probabilities and votes, never a model."""
