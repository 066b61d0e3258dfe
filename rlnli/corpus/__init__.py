"""Building, splitting and storing a corpus."""
