"""Checking a claim against a document: a use of an inference model, which needs no training."""
