title: "PBR Fig. 7: domain adaptation, and XGBoost on fine-tuned features"
seeds: [0, 1, 2]
base: {clip.voter.domain_adaptation: 0.0, clip.voter.match_means: false}
rows:
  fine-tuned: {voters: [clip]}
  fine-tuned with domain adaptation: {voters: [clip], clip.voter.domain_adaptation: 1.0}
  XGBoost on frozen features: {voters: [xgboost], xgboost.encoder: frozen}
  XGBoost on fine-tuned features: {voters: [xgboost], xgboost.encoder: tuned, xgboost.augment: []}
  XGBoost on adapted features:
    {voters: [xgboost], xgboost.encoder: tuned, xgboost.augment: [], clip.voter.domain_adaptation: 1.0}
