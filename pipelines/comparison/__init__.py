"""What `compare` trains, measures and writes."""
