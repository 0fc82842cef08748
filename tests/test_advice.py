"""The tables of likely label errors and of rows worth labelling."""

from types import SimpleNamespace

import numpy as np
import pandas as pd

from memefuse.advice import label_errors, worth_labelling
from memefuse.task import Task

BINARY, CLASSES = Task("binary", ("fine", "rude"), ("loud",)), Task("multiclass", ("a", "b", "c"))
CONTENT = pd.DataFrame({"id": list("vwxyz"), "image": "", "image_hash": ["1", "2", "3", "3", ""], "text": ""})


def test_least_likely_labels_come_first_and_rows_without_a_held_out_score_or_label_never():
    truth = np.array([[1, 1], [0, 0], [1, 1], [1, 0], [np.nan, np.nan]])
    scores = np.array([[0.15, 0.1], [0.95, 0.1], [0.6, 0.0], [np.nan, np.nan], [0.99, 0.5]])
    found = label_errors(BINARY, CONTENT, truth, scores)[["id", "label", "suggested", "label_probability"]]
    assert found.to_numpy().tolist() == [["w", "fine", "rude", 0.05], ["v", "rude", "fine", 0.15]]


def test_doubted_class_or_label_gets_the_models_suggestion():
    truth, scores = np.eye(3)[[0, 1]], np.array([[0.1, 0.2, 0.7], [0.45, 0.3, 0.25]])
    for task in (CLASSES, Task("multilabel", CLASSES.classes)):
        assert label_errors(task, CONTENT, truth, scores)[["id", "suggested"]].to_numpy().tolist() == [["v", "c"]]


def test_rows_nearest_the_threshold_come_first_without_repeats_or_empty_rows():
    scores = np.c_[[0.3, 0.5, 0.25, 0.25, 0.3], np.zeros(5)]
    policy = SimpleNamespace(task=BINARY, thresholds=[0.3, 0.5])
    found = worth_labelling(policy, CONTENT, np.arange(5) > 0, scores)
    assert found[["id", "suggested"]].to_numpy().tolist() == [["x", "fine"], ["w", "rude"]]


def test_among_classes_the_closest_contest_comes_first():
    scores = np.array([[0.5, 0.25, 0.25], [0.55, 0.45, 0.0], *[[1.0, 0.0, 0.0]] * 3])
    found = worth_labelling(SimpleNamespace(task=CLASSES, thresholds=[]), CONTENT, np.arange(5) < 2, scores)
    assert found.id.tolist() == ["w", "v"] and found.margin.tolist() == [0.2007, 0.6931]
