# On cached features with our additions off; add `--recipe msc-paper` to train the encoders too.
title: "MSC Table 3: the guidance losses"
recipe: msc
seeds: [0, 1, 2, 3, 4]
base:
  msc: {labels_per_class: 20, neighbours: 0, warm_start: false, zero_shot: false, strategy: msc, pseudo_labels: fixmatch}
rows:
  simple weight: {msc: {beta_lcg: 0, beta_mrg: 0, beta_scg: 0}}
  only LCG: {msc: {beta_lcg: 1, beta_mrg: 0, beta_scg: 0}}
  only MRG: {msc: {beta_lcg: 0, beta_mrg: 1, beta_scg: 0}}
  only SCG: {msc: {beta_lcg: 0, beta_mrg: 0, beta_scg: 1}}
  without LCG: {msc: {beta_lcg: 0, beta_mrg: 1, beta_scg: 1}}
  without MRG: {msc: {beta_lcg: 1, beta_mrg: 0, beta_scg: 1}}
  without SCG: {msc: {beta_lcg: 1, beta_mrg: 1, beta_scg: 0}}
  MSC: {msc: {beta_lcg: 1, beta_mrg: 1, beta_scg: 1}}
