seed: 0
epochs: 2
max_steps: 3
batch_size: 3
max_length: 128
vectors: vectors.txt
precision: fp32
select: accuracy
patience: null
checkpoint_every: 1000
log_every: 20
model:
  hidden: 2
  dropout: 0.25
  attention: softmax
  head: mlp
  growing_dropout: false
  encoder_only: false
embedder:
  width: 100
  tune_words: false
  keep_words: 100000
  characters: true
  character_filters: 2
  match: true
  pos: auto
  ner: auto
  tune_encoder: false
objective:
  reward: agreement
  ce_weight: 0.2
  estimator: exact
  samples: 4
optimizer:
  name: adam
  lr: 0.003
  schedule: one-cycle
  clip: 5.0
