seed: 0
epochs: 1
max_steps: null
batch_size: 64
max_length: 128
vectors: vectors.txt
precision: fp32
select: macro_f1
patience: null
checkpoint_every: 1000
log_every: 20
model:
  hidden: 2
  dropout: 0.2
  second_only: false
embedder:
  width: 100
  tune_words: false
  keep_words: 100000
  characters: false
  character_filters: 100
  match: false
  pos: false
  ner: false
  tune_encoder: true
objective:
  reward: none
  ce_weight: 0.2
  estimator: exact
  samples: 4
optimizer:
  name: adam
  lr: 0.003
  schedule: one-cycle
  clip: 5.0
