# Frozen ViT-B/32 features, and nothing fine-tuned.
voters: [kernel]
