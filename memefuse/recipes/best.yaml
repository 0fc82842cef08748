# The highest quality that cross-validation found: one kernel model on three frozen encoders, refitted with dev.
voters: [kernel]
refit: true
clip:
  extra: [ViT-B-16-SigLIP2, sentence-transformers/all-mpnet-base-v2]
