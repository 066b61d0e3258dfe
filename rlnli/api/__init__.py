"""The functions that Python callers, commands and recipes share."""
