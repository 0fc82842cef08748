# MSC with BERT and ViT trained end to end, with every published setting. docs/papers.md marks the guesses.
voters: [msc]
msc:
  encoders: tuned
  strategy: msc
  pseudo_labels: fixmatch
  tau: 0.95
  eta: 0.95
  lambda_u: 1.0
  beta_lcg: 1.0  # the paper takes 0.6 for all three on CrisisMMD
  beta_mrg: 1.0
  beta_scg: 1.0
  neighbours: 0
  warm_start: false
  zero_shot: false
  labelled_batch_size: 4
  steps: null
  training: {epochs: 20, batch_size: 32, learning_rate: 5.0e-5, decay: none, warmup_fraction: 0.0}
fusion: {calibrate: false}
decision: {threshold: 0.5}
