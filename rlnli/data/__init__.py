"""From texts to tensors: the record schema, tokens, vocabulary and batches."""
