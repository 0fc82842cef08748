title: "MSC as shipped against its baselines"
recipe: msc
seeds: [0, 1, 2, 3, 4]
base: {msc.labels_per_class: 20}
rows:
  msc: {}
  labels alone: {msc.pseudo_labels: none}
  FixMatch + Score Fusion: {msc: {strategy: score_fusion, neighbours: 0, warm_start: false}}
  FixMatch + Feature Concat: {msc: {strategy: feature_concat, neighbours: 0, warm_start: false}}
