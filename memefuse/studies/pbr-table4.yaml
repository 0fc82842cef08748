title: "PBR Table 4: the system, step by step"
seeds: [0, 1, 2]
base:
  voters: [xgboost, bert, uniter]
  xgboost: {reads: image, augment: [hflip, vflip, cutout, resized_crop, rotation, colour_jitter]}
  fusion.enabled: true
  adjustment: {enabled: false, consistent: false}
rows:
  XGBoost: {voters: [xgboost], xgboost.augment: [], data.extra: []}
  with augmented data: {voters: [xgboost]}
  with sequential fusion: {}
  with mutual adjustment: {adjustment.enabled: true}
