"""A label for a pair of texts: inference, paraphrase and ranking."""
