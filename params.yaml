# The whole configuration. Edit it, then run `dvc repro`: only the stages that a change touches run again.

seed: 0  # of all training; the splits depend on the content alone
# Any of kernel, xgboost, bert, uniter, clip and msc; the first is the base of the fusion. PBR is [xgboost, bert, uniter].
voters: [kernel, xgboost, bert, uniter]
refit: false  # true trains each voter but msc again on train and dev, once dev has served to make the choices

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
  # The PBR paper's four (Table 1) would be, in place of the line above:
  # extra:
  #   - {path: searched-meme}  # pictures collected by keyword, in a folder for each class
  #   - {path: misogynistic-meme/labels.csv, columns: {label: misogynisticDE}}
  #   - {path: SD_dataset_FINAL.csv, columns: {text: 0, label: 1}}
  #   - {path: final_labels.csv, columns: {text: body, label: level_1}, labels: {Misogynistic: 1, Nonmisogynistic: 0}}

demo:
  rows: 400
  seed: 0

runtime:  # changes the speed only, and reruns no stage
  device: auto  # auto, cpu, cuda, cuda:1, mps
  workers: null  # threads; null uses every core
  processes: 1  # that fine-tune bert, uniter or clip together, one for each GPU (docs/scale.md)
  cluster: null  # the address of a Ray cluster for ocr, embed and views, or auto; null stays in this process

ocr:  # reads the text of rows that have none
  engine: rapidocr  # rapidocr, easyocr or none
  languages: null  # the engine's own codes; null follows data.languages
  weights: null  # a folder with the engine's weights; null uses the engine's default

clip:
  model: ViT-B-32-quickgelu  # an open_clip name, with its weights after a colon if you like, or a folder
  text_model: null  # for text features; null is CLIP's own for English, and a multilingual one for other languages
  extra: []  # further encoders for the kernel voter: open_clip names, or ViT, DINOv2 or Sentence-BERT as owner/model
  geometry: squash  # squash keeps the whole picture; crop keeps its central square
  grid: 3  # uniter's regions are this many by this many averages of CLIP's patch tokens
  voter:  # CLIP fine-tuned with the head of PBR's section 2.3.1, where `voters` lists clip
    reads: both  # image, text or both
    augment: []  # any of hflip, vflip, cutout, resized_crop, rotation, colour_jitter, back_translation
    frozen_layers: 10  # lower layers of each tower that stay as they are; null trains everything
    domain_adaptation: 0.0  # weight of the domain confusion loss (section 4.2.3); 0 is off
    match_means: true  # domain adaptation also draws the domains' mean features together; false is the paper's
    training:  # as under bert
      epochs: 2
      min_steps: 60
      patience: 2
      batch_size: 32
      batch_tokens: null
      learning_rate: 3.0e-5
      new_learning_rate: 1.0e-3
      decay: linear
      warmup_fraction: 0.1
      adam_epsilon: 1.0e-6
      adam_betas: [0.9, 0.98]
      clip_norm: 1.0
      weight_decay: 0.01
      dropout: 0.1

xgboost:  # one classifier for the main label and one for each subtype
  reads: both  # image, text or both
  augment: []  # as under clip.voter
  encoder: frozen  # frozen, or tuned for the features of CLIP fine-tuned as clip.voter says (PBR's Fig. 7)
  components: 64  # principal components of each embedding that the trees see; null gives them the embedding itself
  folds: 4  # for out-of-fold scores, from which calibration and thresholds are learned; null uses dev alone
  n_estimators: 200
  learning_rate: 0.06
  max_depth: 5
  max_bin: 32
  subsample: 0.8
  colsample_bytree: 0.3
  reg_alpha: 0.0
  reg_lambda: 5.0
  scale_pos_weight: 1.0  # a number, or balanced for negatives over positives

kernel:  # kernel ridge regression on all frozen features; leave-one-out error chooses its penalty and the image's share
  reads: both  # image, text or both
  landmarks: 4000  # with more training rows than this, the kernel is approximated from this many

bert:
  model: null  # a BERT, RoBERTa or XLM-R as owner/model, or a folder; null is BERT for English, else multilingual BERT
  augment: []  # back_translation, or nothing
  max_text_length: 64  # tokens
  frozen_layers: 8  # the embeddings and this many lower layers stay as they are, and run once; null trains everything
  training:
    epochs: 2
    min_steps: 60  # a small training set gets more epochs, up to 10, to reach this many steps
    patience: 2  # keeps the best epoch by dev loss, and stops after this many worse ones; null keeps the last
    batch_size: 32  # rows a step
    batch_tokens: null  # tokens a step, in place of batch_size
    learning_rate: 1.0e-4
    new_learning_rate: 1.0e-3  # of the layers that are not pretrained; null uses learning_rate
    decay: linear  # linear or none
    warmup_fraction: 0.1
    adam_epsilon: 1.0e-6
    adam_betas: [0.9, 0.98]
    clip_norm: 1.0  # null for no clipping
    weight_decay: 0.01
    dropout: 0.1

uniter:
  reads: both  # image, text or both
  model: null  # the text model that it starts from, as under bert
  checkpoint: null  # an official UNITER checkpoint (.pt) to start from instead; needs `regions`
  regions: null  # a folder of detector features, an .npz for each image (docs/voters.md); null uses clip.grid
  augment: []  # as under clip.voter
  max_text_length: 60
  frozen_layers: 8  # as under bert; without a checkpoint the regions join above these layers
  training:  # as under bert
    epochs: 2
    min_steps: 60
    patience: 2
    batch_size: 32
    batch_tokens: null
    learning_rate: 1.0e-4
    new_learning_rate: 1.0e-3
    decay: linear
    warmup_fraction: 0.1
    adam_epsilon: 1.0e-6
    adam_betas: [0.9, 0.98]
    clip_norm: 2.0
    weight_decay: 0.01
    dropout: 0.1

msc:  # semi-supervised training from few labels, where `voters` lists msc
  labels_per_class: null  # hides all but a seeded sample of this many training labels a class; null hides none
  encoders: frozen  # frozen trains the heads on cached CLIP features; tuned trains the two models below end to end
  text_model: null  # as bert.model
  image_model: google/vit-base-patch16-224
  max_text_length: 64
  strategy: msc  # text, image, score_fusion, feature_concat or msc
  pseudo_labels: fixmatch  # none, fixmatch or freematch
  tau: 0.95  # the confidence that FixMatch asks of a pseudo-label (Eq. 6)
  eta: 0.95  # the confidence that consistent selection asks (Eq. 13)
  lambda_u: 1.0  # weight of the loss on unlabelled rows
  beta_lcg: 1.0  # weights of the three guidance losses (Eq. 15); 0 switches one off
  beta_mrg: 1.0
  beta_scg: 1.0
  hidden: 256  # width of each head's two hidden layers
  neighbours: 5  # not in the paper: blends each row's features with those of this many training rows; 0 is off
  warm_start: true  # not in the paper: starts the heads from a self-trained linear model
  zero_shot: true  # not in the paper: that model leans on CLIP's reading of the class names, as far as the labels agree
  views: 1  # weak and strong views cached of each row, where the encoders are frozen
  labelled_batch_size: 32
  steps: 100  # in all; null runs training.epochs passes over the unlabelled rows
  training:  # as under bert; batch_size counts unlabelled rows, and dev never stops the run
    epochs: 20
    min_steps: 0
    patience: null
    batch_size: 128
    batch_tokens: null
    learning_rate: 1.0e-3
    new_learning_rate: null
    decay: linear
    warmup_fraction: 0.05
    adam_epsilon: 1.0e-8
    adam_betas: [0.9, 0.999]
    clip_norm: null
    weight_decay: 0.01
    dropout: 0.1

augmentation:
  similarity_model: null  # ranks a text's swap and synonym views; null is a MiniLM that reads data.languages
  translator: google/flan-t5-base  # for back_translation: a T5, or a Marian such as Helsinki-NLP/opus-mt-en-de
  back_translator: google/flan-t5-base  # and the way back, such as Helsinki-NLP/opus-mt-de-en

fusion:  # late sequential fusion (PBR's Eq. 4)
  enabled: true  # false passes the first voter's scores on
  method: zones  # zones, or stacked for one learned vote of all voters on every row
  borders: scores  # what `low` and `high` are: scores of the base, or ranks, as fractions of the test rows from below
  low: 0.1  # below this the base and the text voters vote
  high: 0.9  # from here up the base decides alone; in between, all vote
  vote: mean  # a weighted mean of probabilities, or the majority
  weights: learned  # learned from held-out rows, equal, or a weight for each voter such as {xgboost: 2, bert: 1}
  calibrate: true  # maps each voter's scores to probabilities, on held-out rows

decision:
  threshold: tuned  # tuned for `metric` on held-out rows, or a number
  metric: auto  # macro_f1, micro_f1 or accuracy; auto is macro_f1, or for multi-label tasks a 2:1 blend of both F1s
  min_precision: null  # flags only as much as keeps this precision on held-out rows, such as 0.9
  min_recall: null  # marks for review the unflagged rows that it takes to reach this recall

adjustment:  # mutual adjustment of the main label and its subtypes (PBR's section 2.4.2)
  enabled: true
  min_subtypes: 2  # rule 2 raises the main label where this many subtypes are set, in the middle zone,
  ambiguity: 0.1  # and the multimodal voter's score is within this of its threshold
  consistent: true  # afterwards, clears any subtype that is left without the main label

custom: {}  # settings of your own voters, by name (docs/voters.md)
