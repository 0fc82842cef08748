"""The one scorer. Truth and decisions are 0/1 matrices with a column for each of the task's columns."""

from __future__ import annotations

import numpy as np

from memefuse.task import Task


def f1(truth: np.ndarray, decided: np.ndarray, axis: int | None = 0) -> np.ndarray:
    """F1 of the positive class, 0 where it never occurs. Fractions count as expected values."""
    total = np.sum(truth + 0.0 + decided, axis)
    return 2 * np.sum(truth * decided, axis) / np.where(total > 0, total, 1)


def two_class_f1(truth: np.ndarray, decided: np.ndarray) -> np.ndarray:
    """MAMI's sub-task A: the mean F1 of the positive and the negative class."""
    return (f1(truth, decided) + f1(1 - truth, 1 - decided)) / 2


def task_b_f1(truth: np.ndarray, decided: np.ndarray) -> float | None:
    """MAMI's sub-task B: each subtype's two-class F1, weighted by its number of true rows."""
    support = truth.sum(0)
    return float(two_class_f1(truth, decided) @ support / support.sum()) if support.sum() else None


def auroc(truth: np.ndarray, scores: np.ndarray) -> float | None:
    """The chance that a positive row outscores a negative one, a tie counting half."""
    positive, negative = scores[truth == 1], np.sort(scores[truth == 0])
    if not len(positive) or not len(negative):
        return None
    below = np.searchsorted(negative, positive, "left") + np.searchsorted(negative, positive, "right")
    return float(below.sum() / (2 * len(positive) * len(negative)))


def reliability(task: Task, truth: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each tenth of the probability scale that is in use: its mean probability, its hit rate and its count."""
    if task.exclusive:
        stated, hit = scores.max(1), truth[np.arange(len(truth)), scores.argmax(1)]
    else:
        stated, hit = (matrix[:, task.main].ravel() for matrix in (scores, truth))
    bins = np.minimum((stated * 10).astype(int), 9)
    count = np.bincount(bins)
    used = count > 0
    return np.bincount(bins, stated)[used] / count[used], np.bincount(bins, hit)[used] / count[used], count[used]


def headline(task: Task, truth: np.ndarray, decided: np.ndarray) -> dict[str, float | None]:
    """The scores that depend on decisions alone, for at least one labelled row."""
    decided = decided.astype(float)
    result: dict[str, float | None] = {"accuracy": float((truth == decided)[:, task.main].all(1).mean())}
    if task.kind == "binary":
        result["macro_f1"] = float(two_class_f1(truth[:, 0], decided[:, 0]))
    else:  # as in scikit-learn, a multi-class mean leaves out the classes that are neither true nor predicted
        counted = (truth + decided).any(0) | (task.kind == "multilabel")
        result["macro_f1"] = float(f1(truth, decided)[counted].mean())
    if task.kind == "multilabel":
        result["micro_f1"] = float(f1(truth, decided, axis=None))
    if task.subtypes:
        known = ~np.isnan(truth).any(1)
        result["task_b_f1"] = task_b_f1(truth[known, 1:], decided[known, 1:])
    return result


def score(task: Task, truth: np.ndarray, scores: np.ndarray, decided: np.ndarray) -> dict[str, float | None]:
    """Every figure of metrics.json, over the rows that have a label and a score; None where one is undefined."""
    rows = ~np.isnan(truth[:, task.main] + scores[:, task.main]).any(1)
    truth, scores, decided = truth[rows].astype(float), scores[rows], decided[rows]
    if not len(truth):
        blank = np.ones((1, len(task.columns)))
        return {"rows": 0, **dict.fromkeys([*headline(task, blank, blank), "auroc", "calibration_error"])}
    areas = [auroc(y, p) for y, p in zip(truth[:, task.main].T, scores[:, task.main].T, strict=True)]
    defined = [area for area in areas if area is not None]
    stated, hit, count = reliability(task, truth, scores)
    return {
        "rows": len(truth),
        **headline(task, truth, decided),
        "auroc": float(np.mean(defined)) if defined else None,
        "calibration_error": float(np.average(np.abs(stated - hit), weights=count)),
    }
