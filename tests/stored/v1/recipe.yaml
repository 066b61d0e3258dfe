steps:
  corpus: {command: prepare, train: pairs.jsonl, split: 50/25/25}
  markers: {command: mine, prose: prose.txt, markers: [but, because]}
  encoder: {command: pretrain, corpus: $markers, vectors: vectors.txt, precision: fp32, epochs: 1, model.hidden: 2}
  dman:
    {command: train, corpus: $corpus, model: dman, encoder: $encoder, vectors: vectors.txt, precision: fp32,
     batch_size: 3, epochs: 2, max_steps: 3, model.hidden: 2, embedder.character_filters: 2}
  esim: {command: train, corpus: $corpus, model: esim, precision: fp32, epochs: 1, model.hidden: 2, embedder.width: 2}
