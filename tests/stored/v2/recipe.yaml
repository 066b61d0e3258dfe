steps:
  roles: {command: prepare, task: srl, train: roles.conll, dev: dev.conll}
  srl:
    {command: train, corpus: $roles, model: srl, precision: fp32, batch_size: 3, epochs: 5, optimizer.lr: 0.03,
     model.hidden: 4, model.layers: 2, model.detector_hidden: 4, model.dropout: 0, embedder.width: 4,
     embedder.characters: false, log_every: 1000}
  corpus: {command: prepare, train: pairs.jsonl, split: 50/25/25}
  annotated: {command: annotate, data: $corpus, with: [pos, lemma, ner, dep, tree, srl], stanza: stanza, labeller: $srl}
  him:
    {command: train, corpus: $annotated, model: him, precision: fp32, batch_size: 3, epochs: 2, max_steps: 3,
     model.hidden: 2, embedder.width: 2, embedder.pos: true, embedder.srl: true}
