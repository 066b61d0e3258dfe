"""stanza's own models: finding, running, downloading and training them."""
