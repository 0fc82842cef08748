"""Where a score becomes a yes."""

from __future__ import annotations

import numpy as np

from memefuse.decide.calibration import PULL, logit, platt, sigmoid
from memefuse.errors import InputError
from memefuse.params.sections import DecisionParams
from memefuse.scores import f1, two_class_f1
from memefuse.task import Task

CANDIDATES = np.linspace(0.02, 0.98, 97)
BLUR = 0.25  # in log-odds: decisions are softened this much, so that no single row places a threshold
MACRO_WEIGHT = 0.5
RARE = 100  # with this many positive rows, the labels and the probabilities weigh the same


def metric_name(task: Task, params: DecisionParams) -> str:
    return params.metric if params.metric != "auto" else "micro_f1" if task.kind == "multilabel" else "macro_f1"


def decide(task: Task, scores: np.ndarray, thresholds: list[float]) -> np.ndarray:
    if task.exclusive:
        return np.arange(scores.shape[1]) == scores.argmax(1)[:, None]
    return scores >= np.array(thresholds)


def fit_thresholds(task: Task, scores: np.ndarray, truth: np.ndarray, params: DecisionParams) -> list[float]:
    """One for each column, from the cells where score and truth are both known."""
    if task.exclusive:
        return []
    if params.threshold != "tuned":
        return [params.threshold] * len(task.columns)
    metric = metric_name(task, params)
    if metric == "micro_f1" and task.kind == "multilabel":
        shared = _tuned(scores.ravel(), truth.ravel(), "f1")  # its best threshold is the same for every label
        return _leaning(shared, scores, truth) if params.metric == "auto" else [shared] * len(task.columns)
    measure = "accuracy" if metric != "macro_f1" else "f1" if task.kind == "multilabel" else "two_class_f1"
    measures = [measure if column < task.main.stop else "two_class_f1" for column in range(len(task.columns))]
    return [_tuned(*column) for column in zip(scores.T, truth.T, measures, strict=True)]


def _leaning(shared: float, scores: np.ndarray, truth: np.ndarray) -> list[float]:
    """The thresholds for micro-F1 + MACRO_WEIGHT * macro-F1. Under micro-F1 alone, a rare label is never predicted.

    A row moves each F1 in inverse proportion to that F1's number of positives, so a label's best threshold is the mean
    of its own and the shared one under those weights.
    """
    own = np.array([_tuned(p, y, "f1") for p, y in zip(scores.T, truth.T, strict=True)])
    support = np.sum(truth == 1, 0) + 0.5
    weight = 1 / (1 + support / (MACRO_WEIGHT * support.mean()))
    return (weight * own + (1 - weight) * shared).round(3).tolist()


def _tuned(p: np.ndarray, y: np.ndarray, measure: str) -> float:
    """The best threshold against a blend of the labels and the probabilities themselves.

    Calibrated probabilities are a noiseless estimate of the labels, so the rarer a label, the more they count.
    """
    known = ~np.isnan(p + y)
    p, y = p[known], y[known]
    if not y.any() or y.all():
        return 0.5
    trust = y.sum() / (y.sum() + RARE)
    slope, intercept = platt(z := logit(p), y, PULL)
    expected = trust * y + (1 - trust) * sigmoid(slope * z + intercept)
    worth = {"f1": f1, "two_class_f1": two_class_f1, "accuracy": lambda t, d: np.mean(t * d + (1 - t) * (1 - d))}
    curve = [worth[measure](expected, sigmoid((z - cut) / BLUR)) for cut in logit(CANDIDATES)]  # type: ignore[operator]
    return round(float(CANDIDATES[np.argmax(curve)]), 2)


def precision_recall(p: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each distinct score from the top down, with the precision and recall of flagging from that score up."""
    known = ~np.isnan(p + y)
    cuts, where = np.unique(-p[known], return_inverse=True)
    hits = np.cumsum(np.bincount(where, y[known]))
    return -cuts, hits / np.cumsum(np.bincount(where)), hits / max(np.sum(y[known]), 1)


def operating_point(
    task: Task, scores: np.ndarray, truth: np.ndarray, thresholds: list[float], params: DecisionParams
) -> tuple[list[float], list[float] | None]:
    """The thresholds under `min_precision`, and the lower edges of the band for review under `min_recall`."""
    if params.min_precision is None and params.min_recall is None:
        return thresholds, None
    if task.exclusive or np.isnan(scores + truth).all():
        raise InputError("decision.min_precision and min_recall need a binary or multi-label task with held-out labels")
    flag, review = list(thresholds), list(thresholds)
    for column in range(task.main.stop):
        cuts, precision, recall = precision_recall(scores[:, column], truth[:, column])
        if params.min_precision is not None:
            # A label that never reaches the precision is never flagged; its likely rows go to review.
            flag[column] = float(cuts[precision >= params.min_precision].min(initial=1.01))
        if params.min_recall is not None and recall.any():
            review[column] = float(cuts[recall >= params.min_recall].max())
    return flag, review
