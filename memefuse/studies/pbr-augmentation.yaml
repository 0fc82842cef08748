title: "PBR section 2.5: each self-augmentation, under XGBoost"
seeds: [0, 1, 2]
base: {voters: [xgboost], xgboost.reads: both}
rows:
  none: {xgboost.augment: []}
  hflip: {xgboost.augment: [hflip]}
  vflip: {xgboost.augment: [vflip]}
  cutout: {xgboost.augment: [cutout]}
  resized_crop: {xgboost.augment: [resized_crop]}
  rotation: {xgboost.augment: [rotation]}
  colour_jitter: {xgboost.augment: [colour_jitter]}
  back_translation: {xgboost.augment: [back_translation]}
