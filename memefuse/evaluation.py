"""metrics.json and the tables behind DVC's plots."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from memefuse.decide.answers import label_names
from memefuse.decide.policy import Fused, Policy
from memefuse.decide.thresholds import decide, precision_recall
from memefuse.scores import score
from memefuse.task import Task

Step = tuple[np.ndarray, np.ndarray]  # scores and decisions


def ladder(policy: Policy, voters: list[str], fused: Fused, decided: np.ndarray) -> dict[str, Step]:
    """Each voter alone, then the fusion, then the adjustment."""
    alone = zip(voters, fused.voters, policy.voter_thresholds, strict=True)
    return {
        **{name: (scores, decide(policy.task, scores, thresholds)) for name, scores, thresholds in alone},
        "fusion": (fused.scores, decide(policy.task, fused.scores, policy.thresholds)),
        "adjustment": (fused.scores, decided),
    }


def metrics(task: Task, steps: dict[str, Step], truth: np.ndarray, splits: dict[str, np.ndarray]) -> dict[str, Any]:
    figures = {
        step: {name: score(task, truth[rows], scores[rows], decided[rows]) for name, rows in splits.items()}
        for step, (scores, decided) in steps.items()
    }
    return figures["adjustment"] | {"steps": figures}


def scored_splits(split: np.ndarray, source: np.ndarray, fused: Fused) -> dict[str, np.ndarray]:
    """Test, dev, and `cv`: the training rows that every voter scored out of fold, if there are any."""
    cv = (split == "train") & (source == "main") & ~np.isnan(fused.voters).any((0, 2))
    return {"test": split == "test", "dev": split == "dev"} | ({"cv": cv} if cv.any() else {})


def reported_split(splits: dict[str, np.ndarray], truth: np.ndarray) -> tuple[str, np.ndarray]:
    """The labelled rows that plots show: those of test, else of cross-validation, else of dev."""
    known = {name: splits[name] & ~np.isnan(truth[:, 0]) for name in ("test", "cv", "dev") if name in splits}
    return next(((name, rows) for name, rows in known.items() if rows.any()), ("dev", known["dev"]))


def confusion_table(task: Task, truth: np.ndarray, decided: np.ndarray) -> pd.DataFrame:
    """A row for each answer; in a multi-label task, for each label of each answer."""
    if task.kind == "multilabel":
        actual, predicted = (np.where(matrix.ravel() == 1, "applies", "does not") for matrix in (truth, decided))
        return pd.DataFrame({"actual": actual, "predicted": predicted})
    return pd.DataFrame({"actual": label_names(task, truth), "predicted": label_names(task, decided)})


def precision_recall_table(task: Task, truth: np.ndarray, scores: np.ndarray, points: int = 200) -> pd.DataFrame:
    """Of the main label, or of all classes pooled."""
    cuts, precision, recall = precision_recall(scores[:, task.main].ravel(), truth[:, task.main].ravel())
    table = pd.DataFrame({"recall": recall, "precision": precision, "threshold": cuts}).round(4)
    return table.iloc[np.unique(np.linspace(0, len(table) - 1, min(points, len(table))).astype(int))]
