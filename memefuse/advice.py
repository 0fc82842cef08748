"""Where more labelling would help: labels that are probably wrong, and unlabelled rows that the model is unsure of."""

from __future__ import annotations

import numpy as np
import pandas as pd

from memefuse.decide.answers import label_names
from memefuse.decide.calibration import logit
from memefuse.decide.policy import Policy
from memefuse.decide.thresholds import decide
from memefuse.task import Task

DOUBTFUL = 0.2  # a label is listed where a model that never saw it gives it less than this
SHOWN = ["id", "image", "text"]


def label_errors(task: Task, content: pd.DataFrame, truth: np.ndarray, scores: np.ndarray) -> pd.DataFrame:
    """The least likely labels first. `scores` are held-out ones, and NaN for the other rows."""
    y, p = truth[:, task.main], scores[:, task.main]
    likelihood = (y * p).sum(1) if task.exclusive else np.abs(1 - y - p).min(1)
    rows = np.flatnonzero(likelihood < DOUBTFUL)
    table = content[SHOWN].iloc[rows]
    table = table.assign(
        label=label_names(task, y[rows]),
        suggested=label_names(task, decide(task, p[rows], [0.5] * p.shape[1])),
        label_probability=likelihood[rows].round(4),
    )
    return table.sort_values("label_probability", kind="stable")


def worth_labelling(policy: Policy, content: pd.DataFrame, unlabelled: np.ndarray, scores: np.ndarray) -> pd.DataFrame:
    """The unlabelled rows nearest to a decision first, each distinct pair once. The margin is in log-odds."""
    task, p = policy.task, scores[unlabelled][:, policy.task.main]
    if task.exclusive:
        margin = np.diff(np.log(np.sort(p)[:, -2:] + 1e-30))[:, 0]
    else:
        margin = np.abs(logit(p) - logit(np.array(policy.thresholds[task.main]))).min(1)
    suggested = label_names(task, decide(task, p, policy.thresholds[task.main]))
    table = content[unlabelled].assign(suggested=suggested, margin=margin.round(4))
    table = table[(table.image_hash != "") | (table.text != "")].drop_duplicates(["image_hash", "text"])
    return table.sort_values("margin", kind="stable")[[*SHOWN, "suggested", "margin"]]
