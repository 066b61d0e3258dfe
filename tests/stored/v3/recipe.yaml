steps:
  corpus: {command: prepare, task: ranking, train: answers.tsv, split: 50/25/25}
  drcn:
    {command: train, corpus: $corpus, model: drcn, precision: fp32, batch_size: 3, epochs: 1,
     model.hidden: 2, model.bottleneck: 3, model.head_width: 3, model.batch_norm: true, embedder.width: 2,
     embedder.contextual: bert}
  san:
    {command: train, corpus: $corpus, model: san, encoder: $drcn, precision: fp32, batch_size: 3, epochs: 1,
     model.hidden: 2, model.weight_norm: true, embedder.width: 2}
  warm: {command: train, corpus: $corpus, model: san, init: $san, precision: fp32, batch_size: 3, epochs: 2, max_steps: 3}
  cafe:
    {command: train, corpus: $corpus, model: cafe, precision: fp32, epochs: 1, model.hidden: 3,
     model.head_width: 3, model.factors: 2, model.symmetric: true, embedder.width: 2}
  csran:
    {command: train, corpus: $corpus, model: csran, encoder: $cafe, precision: fp32, epochs: 1, model.hidden: 2,
     model.head_width: 3, model.factors: 2, embedder.width: 2}
  mwan: {command: train, corpus: $corpus, model: mwan, encoder: $csran, precision: fp32, epochs: 1, model.hidden: 2, embedder.width: 2}
