"""Chains and grids of commands, which go on where they stopped."""
