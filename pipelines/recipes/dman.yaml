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
    preset: regularised
    encoder: $encoder
    vectors: $vectors
  scores:
    command: evaluate
    model: $dman
    data: $corpus
  predictions:
    command: predict
    model: $dman
    data: $corpus
