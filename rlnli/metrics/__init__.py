"""Scores of labels, rankings, spans and agreement, and calibration."""
