"""Confusion matrices, each class's scores, and calibration."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from memefuse.data.labels import memberships
from memefuse.report.charts import Axis, Chart, Series
from memefuse.report.run import Run
from memefuse.scores import f1, reliability

MATRIX_CLASSES = 24
MATRICES = 12
TABLE_CLASSES = 50


class Matrix(NamedTuple):
    title: str
    names: list[str]
    counts: np.ndarray  # (true, predicted)

    def shades(self) -> np.ndarray:
        """Each cell's share of its row, from 0 for none to 5."""
        return np.ceil(5 * self.counts / np.maximum(self.counts.sum(1, keepdims=True), 1)).astype(int)


class ClassScore(NamedTuple):
    name: str
    subtype: bool
    support: int
    precision: float | None
    recall: float | None
    f1: float | None


def _counts(true: np.ndarray, predicted: np.ndarray, size: int) -> np.ndarray:
    return np.bincount(true.astype(int) * size + predicted, minlength=size * size).reshape(size, size)


def confusion(run: Run) -> list[Matrix]:
    """One among the classes where they exclude each other, and one for each of the commonest labels or subtypes."""
    task, truth, decided = run.task, run.labels.truth[run.rows], run.decided[run.rows]
    if task.exclusive:
        return [_among_classes(task.classes, truth.argmax(1), decided.argmax(1))]
    main = [Matrix("", list(task.classes), _counts(truth[:, 0], decided[:, 0], 2))] if task.kind == "binary" else []
    commonest = sorted(range(len(main), len(task.columns)), key=lambda column: -np.nansum(truth[:, column]))
    return main + [
        Matrix(task.columns[column], ["no", "yes"], _counts(truth[known, column], decided[known, column], 2))
        for column in commonest[:MATRICES]
        if (known := ~np.isnan(truth[:, column])).any()
    ]


def _among_classes(classes: tuple[str, ...], true: np.ndarray, predicted: np.ndarray) -> Matrix:
    if len(classes) <= MATRIX_CLASSES:
        return Matrix("", list(classes), _counts(true, predicted, len(classes)))
    wrong = true != predicted
    mistakes = np.bincount(np.r_[true[wrong], predicted[wrong]], minlength=len(classes))
    shown = np.sort(np.argsort(-mistakes, kind="stable")[:MATRIX_CLASSES])
    place = np.full(len(classes), MATRIX_CLASSES)
    place[shown] = np.arange(MATRIX_CLASSES)
    return Matrix(
        f"The {MATRIX_CLASSES} most confused of {len(classes)} classes",
        [*(classes[number] for number in shown), "(all the others)"],
        _counts(place[true], place[predicted], MATRIX_CLASSES + 1),
    )


def class_scores(run: Run) -> list[ClassScore]:
    """Of every class and subtype, or of the weakest where there are too many."""
    task, targets = run.task, run.labels.truth[run.rows]
    true = memberships(targets, task)
    predicted = memberships(np.where(np.isnan(targets), np.nan, run.decided[run.rows]), task)
    columns = zip((true & predicted).sum(0), true.sum(0), predicted.sum(0), f1(true, predicted), strict=True)
    scores = [
        ClassScore(
            name=(*task.classes, *task.subtypes)[number],
            subtype=number >= len(task.classes),
            support=support,
            precision=hits / flagged if flagged else None,
            recall=hits / support if support else None,
            f1=both if support or flagged else None,
        )
        for number, (hits, support, flagged, both) in enumerate(columns)
    ]
    if len(scores) <= TABLE_CLASSES:
        return sorted(scores, key=lambda each: -each.support) if task.kind == "multilabel" else scores
    return sorted(scores, key=lambda each: (each.f1 is None, each.f1, -each.support))[:TABLE_CLASSES]


def calibration(run: Run) -> list[Chart]:
    """The reliability diagram, and how many answers stand behind each of its points."""
    stated, hit, count = reliability(run.task, run.labels.truth[run.rows], run.fused.scores[run.rows])
    x, diagonal = Axis("stated probability"), np.array([0.0, 1.0])
    curve = [Series("perfect", diagonal, diagonal, "guide"), Series("final scores", stated, hit, "marked line")]
    counted = Axis("labels of all rows" if run.task.kind == "multilabel" else "rows", 0, 1.05 * count.max())
    return [
        Chart("Stated against observed", x, Axis("share that was true"), curve),
        Chart("What stands behind each point", x, counted, [Series("", stated, count, "marked line")]),
    ]
