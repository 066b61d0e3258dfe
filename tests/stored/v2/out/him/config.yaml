seed: 0
epochs: 2
max_steps: 3
batch_size: 3
max_length: 128
vectors: null
precision: fp32
select: accuracy
patience: null
checkpoint_every: 1000
log_every: 20
model:
  hidden: 2
  dropout: 0.25
embedder:
  width: 2
  tune_words: false
  keep_words: 100000
  characters: false
  character_filters: 100
  match: true
  pos: true
  ner: false
  srl: true
  tune_encoder: true
objective:
  reward: none
  ce_weight: 0.2
  estimator: exact
  samples: 4
optimizer:
  name: adam
  lr: 0.003
  eps: 1.0e-08
  schedule: one-cycle
  clip: 5.0
