# DMAN as published: tagged input, markers mined with a parser, and the paper's sizes, optimisers
# and sampled reward. It needs stanza models for pos, lemma, ner and dep: `rlnli download-stanza`.
inputs:
  dataset: {default: snli, unless: train}
  train: null
  dev: null
  test: null
  prose: hf:emozilla/pg19
  documents: null
  vectors: glove.840B
  stanza: null
notes:
  - "Where this departs from the paper (Pan et al., ACL 2018):"
  - "- Markers are mined from the prose input, by default PG-19's books, with Universal
    Dependencies rules. The paper had 6.5 million pairs from BookCorpus."
  - "- Tokens are nltk's, and tags, lemmas and parses are stanza's."
  - "- The POS and entity tables start at random, not from skip-gram vectors of the tags."
  - "- The paper gives no size for the character CNN: it has 100 filters of width 5."
  - "- The paper's dropout of 0.9 is read as a keep rate, whose decay stops at 0.5."
  - "- REINFORCE draws four labels a pair, each with the others' mean reward as its baseline."
  - "- Word vectors stay fixed, gradients are clipped to a norm of 5, and the matcher stops after
    five epochs without a better dev score."
  - "- It trains one model, not the ensemble of ten."
steps:
  corpus:
    command: prepare
    name: $dataset
    train: $train
    dev: $dev
    test: $test
  annotated:
    command: annotate
    data: $corpus
    with: [pos, lemma, ner]
    replace: true  # One tagger for every row, and for raw text later.
    stanza: $stanza
  markers:
    command: mine
    prose: $prose
    markers: paper
    parser: true
    stanza: $stanza
    max_documents: $documents
    exclude: $corpus
  encoder:
    command: pretrain
    corpus: $markers
    preset: paper
    vectors: $vectors
  dman:
    command: train
    corpus: $annotated
    model: dman
    preset: paper
    encoder: $encoder
    vectors: $vectors
    embedder: {pos: true, ner: true}
  scores:
    command: evaluate
    model: $dman
    data: $annotated
  predictions:
    command: predict
    model: $dman
    data: $annotated
