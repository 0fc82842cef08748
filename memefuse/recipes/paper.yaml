# PBR with every published setting. docs/papers.md marks the guesses.
voters: [xgboost, bert, uniter]
data: {dev_fraction: 0.1, test_fraction: 0.1}
clip: {model: ViT-L-14-quickgelu, geometry: crop, voter: {match_means: false}}
xgboost:  # Table 5
  reads: image
  augment: [hflip, vflip, cutout, resized_crop, rotation, colour_jitter]
  components: null
  folds: null
  n_estimators: 800
  learning_rate: 0.03
  max_depth: 7
  max_bin: 256
  subsample: 0.9
  colsample_bytree: 0.85
  reg_alpha: 10
  reg_lambda: 10
  scale_pos_weight: 15
bert:  # Table 6
  augment: [back_translation]
  frozen_layers: null
  training:
    epochs: 10
    min_steps: 0
    patience: null
    batch_size: 32
    learning_rate: 1.0e-5
    new_learning_rate: null
    decay: linear
    warmup_fraction: 0.1
    adam_epsilon: 1.0e-6
    adam_betas: [0.9, 0.98]
    clip_norm: 1.0
    weight_decay: 0.01
    dropout: 0.1
uniter:  # Table 7
  augment: [hflip, vflip, cutout, resized_crop, rotation, colour_jitter, back_translation]
  max_text_length: 60
  frozen_layers: null
  training:
    epochs: 10
    min_steps: 0
    patience: null
    batch_tokens: 5120
    learning_rate: 1.0e-5
    new_learning_rate: null
    decay: linear
    warmup_fraction: 0.1
    adam_epsilon: 1.0e-6
    adam_betas: [0.9, 0.98]
    clip_norm: 2.0
    weight_decay: 0.01
    dropout: 0.1
fusion: {method: zones, borders: ranks, low: 0.3, high: 0.7, vote: mean, weights: equal, calibrate: false}
decision: {threshold: 0.5}
adjustment: {enabled: true, consistent: false}
