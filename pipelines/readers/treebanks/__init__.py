"""CoNLL files and bracketed trees."""
