seed: 0
epochs: 5
max_steps: null
batch_size: 3
max_length: 256
vectors: null
precision: fp32
select: f1_detected
patience: null
checkpoint_every: 1000
log_every: 1000
model:
  hidden: 4
  dropout: 0.0
  layers: 2
  recurrent_dropout: 0.1
  detector_hidden: 4
  context: true
  residual: true
  sequence_loss: true
embedder:
  width: 4
  tune_words: false
  keep_words: 100000
  characters: false
  character_filters: 50
  match: false
  pos: false
  ner: false
  srl: false
  tune_encoder: true
objective:
  reward: none
  ce_weight: 0.2
  estimator: exact
  samples: 4
optimizer:
  name: adam
  lr: 0.03
  eps: 1.0e-08
  schedule: one-cycle
  clip: 5.0
