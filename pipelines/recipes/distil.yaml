# From a corpus, some prose and a strong teacher to a small student and its int8 export. With no
# inputs it downloads full SNLI (95 MB), GloVe (2 GB) and the teacher, and streams 100 books.
inputs:
  dataset: {default: snli, unless: train}
  train: null
  dev: null
  test: null
  prose: hf:emozilla/pg19
  documents: {default: 100, unless: prose}
  vectors: glove.840B
  teacher: cross-encoder/nli-deberta-v3-xsmall
notes:
  - The student inherits what its teacher has seen. The default one was trained on SNLI and MNLI.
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
  untaught:
    command: train
    corpus: $corpus
    model: esim
    vectors: $vectors
    embedder.similarity: true
    epochs: 2
  more:
    command: augment
    corpus: $corpus
    mined: $markers
    hard_for: $untaught
  taught:
    command: teach
    corpus: $more
    teacher: $teacher
    temperature: 1.5
  student:
    command: train
    corpus: $taught
    model: esim
    init: $untaught
    vectors: $vectors
    objective.teacher_votes: 3
    model.dropout: 0.15
    epochs: 4
  scores:
    command: evaluate
    model: $student
    data: $taught
  export:
    command: export
    model: $student
    data: $taught
    int8: true
  export_scores:
    command: evaluate
    model: $export
    data: $taught
