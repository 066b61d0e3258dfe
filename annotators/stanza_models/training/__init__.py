"""Small stanza models from treebanks, by stanza's own trainers."""
