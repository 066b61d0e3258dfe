# From an NLI corpus and some prose to a trained DMAN. With no inputs it downloads full SNLI
# (95 MB) and GloVe (2 GB), and streams 1,000 public-domain books.
inputs:
  dataset: {default: snli, unless: train}
  train: null
  dev: null
  test: null
  prose: hf:emozilla/pg19
  documents: {default: 1000, unless: prose}
  vectors: glove.840B
steps:
  corpus:
    command: prepare
    name: $dataset
    train: $train
    dev: $dev
    test: $test
  markers:
    command: mine
    prose: $prose
    max_documents: $documents
    exclude: $corpus
  encoder:
    command: pretrain
    corpus: $markers
    vectors: $vectors
    epochs: 2
  dman:
    command: train
    corpus: $corpus
    model: dman
    encoder: $encoder
    vectors: $vectors
    # Without these, it overfits 81,000 pairs before it has learnt them.
    objective.consistency_weight: 1
    optimizer.name: adamw
    optimizer.weight_decay: 0.05
    model.dropout: 0.2
    embedder.similarity: true
    epochs: 6
  scores:
    command: evaluate
    model: $dman
    data: $corpus
  predictions:
    command: predict
    model: $dman
    data: $corpus
