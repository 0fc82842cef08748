# `plan` writes each stage's settings to features/plan, with a hash of the library code that the stage uses.
# A stage depends on its own file there and not on params.yaml, so a change reruns only what it touches.
stages:
  plan:
    desc: Check the params, look at the data's files, and write each stage's settings
    cmd: python stages/plan.py
    always_changed: true
    params: [{params.yaml: }]
    outs: [{features/plan: {cache: false}}]
  prepare:
    desc: Turn the data into one table of content and one of labels, and check it
    cmd: python stages/prepare.py
    deps: [stages/prepare.py, features/plan/prepare.json]
    outs: [features/prepared.parquet, features/labels.parquet, features/task.json, reports/data.json, reports/data_issues.csv]
  ocr:
    desc: Read the text off the images of rows that have none
    cmd: python stages/ocr.py
    deps: [stages/ocr.py, features/plan/ocr.json, features/prepared.parquet]
    outs: [features/content.parquet, features/content.json, reports/unread_texts.csv]
  embed:
    desc: Encode the images and texts with frozen CLIP
    cmd: python stages/embed.py
    deps: [stages/embed.py, features/plan/embed.json, features/content.parquet]
    outs: [features/clip.parquet, features/regions.parquet, features/extra.parquet]
  views:
    desc: Encode augmented views of the training rows; returns at once if no voter asks for any
    cmd: python stages/views.py
    deps: [stages/views.py, features/plan/views.json, features/content.parquet, features/labels.parquet]
    outs: [features/views]
  inputs:
    desc: Give each voter its settings and the hashes of only the features that it needs
    cmd: python stages/inputs.py
    deps: [stages/inputs.py, features/plan/voters, features/clip.parquet, features/regions.parquet, features/extra.parquet, features/views]
    outs: [features/inputs]
  train:
    foreach: ${voters}
    do:
      desc: Train one voter, and score the rows that it did not learn from
      cmd: python stages/train.py ${item}
      deps: [stages/train.py, "features/inputs/${item}.json", features/content.json, features/labels.parquet, features/task.json]
      outs: ["models/voters/${item}"]
  fuse:
    desc: Calibrate the voters, fuse their scores, and choose thresholds
    cmd: python stages/fuse.py
    deps: [stages/fuse.py, features/plan/fuse.json, features/labels.parquet, models/voters]
    outs: [models/policy.json, features/fused.parquet]
  adjust:
    desc: Decide, and reconcile the main label with its subtypes
    cmd: python stages/adjust.py
    deps: [stages/adjust.py, features/plan/adjust.json, models/policy.json, features/fused.parquet]
    outs: [features/decisions.parquet]
  evaluate:
    desc: Write the metrics, the predictions, the plots, and the rows whose labels deserve work
    cmd: python stages/evaluate.py
    deps: [stages/evaluate.py, features/plan/evaluate.json, features/plan/fuse.json, features/labels.parquet, models/voters,
           features/content.parquet, models/policy.json, features/fused.parquet, features/decisions.parquet]
    outs: [reports/metrics.json, reports/predictions.csv, reports/answer.txt, reports/plots,
           reports/label_errors.csv, reports/worth_labelling.csv]
  report:
    desc: Write one self-contained page on the results, the data and the models
    cmd: python stages/report.py
    deps: [stages/report.py, features/plan/report.json, features/content.parquet, features/labels.parquet, features/task.json,
           features/clip.parquet, models/voters, models/policy.json, features/fused.parquet, features/decisions.parquet,
           reports/metrics.json, reports/data.json, reports/unread_texts.csv]
    outs: [reports/report.html]
  bundle:
    desc: Gather all that a prediction needs into one folder
    cmd: python stages/bundle.py
    deps: [stages/bundle.py, features/plan/bundle.json, models/voters, models/policy.json]
    outs: [models/bundle]

metrics: [reports/metrics.json]
plots:
  - reports/plots/confusion.csv: {template: confusion, x: predicted, y: actual, title: Confusion matrix}
  - reports/plots/precision_recall.csv: {x: recall, y: precision, title: Precision and recall}
  - reports/plots/curves: {x: step, y: value}
