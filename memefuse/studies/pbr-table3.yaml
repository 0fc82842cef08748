title: "PBR Table 3: fine-tuned CLIP against XGBoost on frozen CLIP"
seeds: [0, 1, 2]
base: {adjustment.enabled: false}
rows:
  fine-tuned, image: {voters: [clip], clip.voter.reads: image}
  fine-tuned, text: {voters: [clip], clip.voter.reads: text}
  fine-tuned, image and text: {voters: [clip], clip.voter.reads: both}
  XGBoost, image: {voters: [xgboost], xgboost.reads: image}
  XGBoost, text: {voters: [xgboost], xgboost.reads: text}
  XGBoost, image and text: {voters: [xgboost], xgboost.reads: both}
