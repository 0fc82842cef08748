# For the paper's other columns, add `--set msc.labels_per_class=50` or 100.
# On cached features with our additions off; add `--recipe msc-paper` to train the encoders too.
title: "MSC Table 1: methods"
recipe: msc
seeds: [0, 1, 2, 3, 4]
base:
  msc: {labels_per_class: 20, neighbours: 0, warm_start: false, zero_shot: false}
rows:
  text: {msc.strategy: text, msc.pseudo_labels: none}
  image: {msc.strategy: image, msc.pseudo_labels: none}
  Score Fusion: {msc.strategy: score_fusion, msc.pseudo_labels: none}
  Feature Concat: {msc.strategy: feature_concat, msc.pseudo_labels: none}
  FixMatch + text: {msc.strategy: text, msc.pseudo_labels: fixmatch}
  FixMatch + image: {msc.strategy: image, msc.pseudo_labels: fixmatch}
  FixMatch + Score Fusion: {msc.strategy: score_fusion, msc.pseudo_labels: fixmatch}
  FixMatch + Feature Concat: {msc.strategy: feature_concat, msc.pseudo_labels: fixmatch}
  FreeMatch + text: {msc.strategy: text, msc.pseudo_labels: freematch}
  FreeMatch + image: {msc.strategy: image, msc.pseudo_labels: freematch}
  FreeMatch + Score Fusion: {msc.strategy: score_fusion, msc.pseudo_labels: freematch}
  FreeMatch + Feature Concat: {msc.strategy: feature_concat, msc.pseudo_labels: freematch}
  FixMatch + MSC: {msc.strategy: msc, msc.pseudo_labels: fixmatch}
  FreeMatch + MSC: {msc.strategy: msc, msc.pseudo_labels: freematch}
