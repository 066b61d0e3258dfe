"""Layers shared by models. Tensors are batch-first, and a mask is True at real tokens."""
