"""One fit of XGBoost for all of a task's columns, as shipped and with PBR's Table 5, on the same features."""

from __future__ import annotations

from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.clock import timed
from memefuse.params.files import check_params, recipe
from memefuse.params.voters import Context
from memefuse.pipeline.features import read_samples
from memefuse.pipeline.files import CONTENT
from memefuse.pipeline.results import Labels
from memefuse.pipeline.train import training_data
from memefuse.scores import score
from memefuse.voters.xgboost import XGBoost


def run(data: Path) -> dict:
    with chdir(data):
        labels, samples = Labels.read(), read_samples(pd.read_parquet(CONTENT), ["image", "text"], [])
    result = {}
    for name, section in (("shipped", {}), ("Table 5", recipe("paper")["xgboost"] | {"reads": "both", "augment": []})):
        params = check_params({"xgboost": section})
        voter = XGBoost(params.xgboost, labels.task, Context(seed=0), params.runtime)
        training, _ = training_data(voter, samples, labels.split, labels.truth, np.arange(len(samples)))
        result[f"{name}, seconds"], _ = timed(lambda: voter.fit(training))  # noqa: B023
        scores = voter.predict(training.dev)
        result[f"{name}, dev AUROC"] = score(labels.task, training.dev_targets, scores, scores > 0.5)["auroc"]
    return result | {"ratio": result["Table 5, seconds"] / result["shipped, seconds"]}
