title: "PBR Table 2: fine-tuning on each modality"
seeds: [0, 1, 2]
base: {adjustment.enabled: false}
rows:
  BERT text: {voters: [bert]}
  UNITER image: {voters: [uniter], uniter.reads: image}
  UNITER text: {voters: [uniter], uniter.reads: text}
  UNITER image and text: {voters: [uniter], uniter.reads: both}
  CLIP image: {voters: [clip], clip.voter.reads: image}
  CLIP text: {voters: [clip], clip.voter.reads: text}
  CLIP image and text: {voters: [clip], clip.voter.reads: both}
