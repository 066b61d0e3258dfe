# The whole chain, offline, on a small sample whose text and votes are synthetic.
steps:
  corpus:
    command: prepare
    train: $here/sample/pairs.csv
    split: 80/10/10
  markers:
    command: mine
    prose: $here/sample/prose
    markers: paper
    split: 60/20/20
  encoder:
    command: pretrain
    corpus: $markers
    batch_size: 16
    log_every: 5
    model: {hidden: 32}
    embedder: {width: 32}
  dman:
    command: train
    corpus: $corpus
    model: dman
    encoder: $encoder
    batch_size: 16
    log_every: 10
    model.hidden: 32
    embedder: {width: 32, character_filters: 16}
  scores:
    command: evaluate
    model: $dman
    data: $corpus
  predictions:
    command: predict
    model: $dman
    data: $corpus
