# On cached features with our additions off; add `--recipe msc-paper` to train the encoders too.
title: "MSC Fig. 3: the loss weights"
recipe: msc
seeds: [0, 1, 2, 3, 4]
base:
  msc: {labels_per_class: 20, neighbours: 0, warm_start: false, zero_shot: false, strategy: msc, pseudo_labels: fixmatch, beta_lcg: 1, beta_mrg: 1, beta_scg: 1}
rows:
  all at 1: {}
  LCG at 0.2: {msc.beta_lcg: 0.2}
  LCG at 0.6: {msc.beta_lcg: 0.6}
  LCG at 2: {msc.beta_lcg: 2}
  LCG at 5: {msc.beta_lcg: 5}
  MRG at 0.2: {msc.beta_mrg: 0.2}
  MRG at 0.6: {msc.beta_mrg: 0.6}
  MRG at 2: {msc.beta_mrg: 2}
  MRG at 5: {msc.beta_mrg: 5}
  SCG at 0.2: {msc.beta_scg: 0.2}
  SCG at 0.6: {msc.beta_scg: 0.6}
  SCG at 2: {msc.beta_scg: 2}
  SCG at 5: {msc.beta_scg: 5}
