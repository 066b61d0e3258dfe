"""Discourse-marker pairs from plain prose."""
