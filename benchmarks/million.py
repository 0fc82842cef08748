"""Time and peak memory of training XGBoost, fusing and evaluating, on made-up features of CLIP's width."""

from __future__ import annotations

from contextlib import chdir

import numpy as np
import pandas as pd

from benchmarks.commands import cold, measured
from memefuse.pipeline.arrays import write_arrays
from memefuse.pipeline.files import CLIP, CONTENT, LABELS, TASK
from memefuse.project import init
from memefuse.task import Task

WIDTH = 512


def run(rows: int = 1_000_000) -> dict:
    random = np.random.default_rng(0)
    ids, y = np.arange(rows).astype(str).tolist(), random.random(rows) < 0.3

    def features(part: slice) -> dict[str, np.ndarray]:
        noise = random.standard_normal((2, len(y[part]), WIDTH), np.float32)
        noise[..., :8] += y[part, None]
        return {"image_embedding": noise[0], "text_embedding": noise[1]}

    with cold() as scratch:
        init(project := scratch / "project", changes={"voters": ["xgboost"], "demo.rows": 40})
        measured(project, "run", "inputs")
        with chdir(project):
            pd.DataFrame(dict.fromkeys(["id", "image", "image_hash", "text"], ids)).to_parquet(CONTENT)
            split = random.choice(["train", "dev", "test"], rows, p=[0.8, 0.1, 0.1])
            pd.DataFrame({"id": ids, "split": split, "source": "main", "y0": y.astype(float)}).to_parquet(LABELS)
            Task("binary", ("no", "yes")).save(TASK)
            write_arrays(CLIP, ids, features)
        stages = ("train@xgboost", "fuse", "adjust", "evaluate")
        figures = {stage: measured(project, "run", "--single-item", stage) for stage in stages}
    return {f"{stage}, {key}": value for stage, found in figures.items() for key, value in found.items()}
