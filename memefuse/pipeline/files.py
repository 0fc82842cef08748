"""Where the stages keep their work. Free of heavy imports."""

from pathlib import Path

OWN_VOTERS = Path("voters")
DEMO = Path("features/demo")
PREPARED = Path("features/prepared.parquet")  # id, image, image_hash, text, as the user's files give them
CONTENT = Path("features/content.parquet")  # the same after OCR
CONTENT_HASH = Path("features/content.json")  # of the content without its paths, so that moving data retrains nothing
LABELS = Path("features/labels.parquet")
TASK = Path("features/task.json")
CLIP = Path("features/clip.parquet")
REGIONS = Path("features/regions.parquet")
EXTRA = Path("features/extra.parquet")
VIEWS = Path("features/views")
INPUTS = Path("features/inputs")
FUSED = Path("features/fused.parquet")
DECISIONS = Path("features/decisions.parquet")
VOTERS = Path("models/voters")
CHECKPOINTS = Path("models/checkpoints")  # no stage's output, so DVC leaves it when a stage starts again
POLICY = Path("models/policy.json")
BUNDLE = Path("models/bundle")
REPORTS = Path("reports")

FEATURE_FILES = {"image": CLIP, "text": CLIP, "regions": REGIONS, "extra": EXTRA}
