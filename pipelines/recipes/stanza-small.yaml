# Small stanza models from treebanks: CoNLL-U (train, dev, test) for tags, lemmas and dependencies,
# and optionally bracketed trees and entity tags. Unless given vectors, it downloads GloVe (2 GB).
inputs:
  train: null
  dev: null
  test: null
  trees_train: null
  trees_dev: null
  trees_test: null
  entities_train: null
  entities_dev: null
  entities_test: null
  vectors: glove.840B
  size: small
steps:
  stanza:
    command: train-stanza
    train: $train
    dev: $dev
    test: $test
    trees_train: $trees_train
    trees_dev: $trees_dev
    trees_test: $trees_test
    entities_train: $entities_train
    entities_dev: $entities_dev
    entities_test: $entities_test
    vectors: $vectors
    size: $size
