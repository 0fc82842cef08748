# The whole configuration. Edit it, then run `dvc repro`: only the stages that a change touches run again.

seed: 0  # of all training; the splits depend on the content alone
voters: [xgboost, bert, uniter]  # any of xgboost, kernel, bert, uniter, clip, msc; the first is the base of the fusion

data:
  path: null  # a folder or one table, relative to this file; null draws the built-in demo
  # auto, table, folders, mami, harmeme, hateful_memes, semeval2021, crisismmd, n24news or food101 (docs/data.md)
  layout: auto
  images: null  # the folder that image cells are relative to; null looks beside the table
  columns:  # your own column names; null finds the standard name in any letter case
    id: null
    image: null
    text: null
    label: null  # one column, or a list of 0/1 columns for a multi-label task
    subtypes: null  # one column joined by |, or a list of 0/1 columns
    split: null
  labels: {}  # renames or merges labels, such as {"1": hateful, "0": fine}
  positive: null  # of two classes, the one to flag; null reads it from their names
  languages: [en]  # ISO 639-1 codes; they choose the OCR and text models
  dev_fraction: 0.1  # drawn from the training rows where the data has no dev split
  test_fraction: 0.1  # likewise, where it has no test split
  cross_validate_below: 500  # with fewer labelled rows than this, cross-validation stands in for a drawn test split
  extra: []  # further training sources, each with a path and, as above, layout, images, columns and labels

demo:
  rows: 400
  seed: 0

runtime:  # changes the speed only, and reruns no stage
  device: auto  # auto, cpu, cuda, cuda:1, mps
  workers: null  # threads; null uses every core

ocr:  # reads the text of rows that have none
  engine: rapidocr  # rapidocr, easyocr or none
  languages: null  # the engine's own codes; null follows data.languages
  weights: null  # a folder with the engine's weights; null uses the engine's default
