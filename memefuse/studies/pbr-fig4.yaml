# A number in data.extra stands for that source of the project's own list, so params.yaml must name two.
title: "PBR Fig. 4: XGBoost with extra data"
seeds: [0, 1, 2]
base: {voters: [xgboost]}
rows:
  own data: {data.extra: []}
  with the first source: {data.extra: [1]}
  with the second source: {data.extra: [2]}
  with both: {data.extra: [1, 2]}
