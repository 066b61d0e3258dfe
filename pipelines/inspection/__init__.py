"""What a stored corpus, run or model holds: as facts for JSON, and as lines for people."""
