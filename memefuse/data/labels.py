"""The task that the labels describe, and the rows' targets under it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

import numpy as np

from memefuse.data.rows import Marks, Row, label_key
from memefuse.errors import InputError, some
from memefuse.params.sections import Name
from memefuse.task import Task

MAX_CLASSES = 2000
YES = {"1", "true", "yes", "y", "positive", "pos"}
NO = {"0", "-1", "false", "no", "n", "negative", "neg"}
HARMLESS = {"safe", "benign", "none", "normal", "neutral", "clean", "ok", "okay", "fine", "harmless", "ham", "other"}
HARMLESS |= {"compliant", "appropriate", "acceptable", "allowed"}
HARMFUL = re.compile(r"hate|harmful|toxic|offensive|abus|misogyn|sexis|racis|spam|nsfw|unsafe|fake")


def infer_task(
    rows: Sequence[Row], positive: Name | None, declared: Sequence[str], path: str
) -> tuple[Task, list[str]]:
    """The task and any warning. It depends on which names occur, never on how often."""
    labelled = [row for row in rows if row.label]
    training = [row.label for row in labelled if row.split == "train"]
    if not training:
        raise InputError(f"{path}: no training row has a label; label some, or give a folder of images per class")
    everything = list(dict.fromkeys(row.label for row in labelled))
    multilabel = bool(declared) or any(len(marks.values) != 1 for marks in everything if marks)
    classes = _names(training, path)
    if multilabel:
        spelling = {label_key(name): name for name in (*classes, *declared)}
        names = _names([*everything, Marks(tuple((name, 1.0) for name in declared))], path)
        classes = tuple(spelling.get(label_key(name), name) for name in names if label_key(name) != "none")
    if len(classes) < 2 - multilabel:
        raise InputError(f"{path}: the training rows have one class only, {some(classes or ['none'])}; add another")
    if multilabel and len({frozenset(marks.values) for marks in training if marks}) == 1:
        raise InputError(f"{path}: every training row has the same labels, {some(classes)}; give each its own by name")
    warnings, several = [], [row for row in labelled if row.label and len(row.label.values) != 1]
    if not declared and 0 < len(several) <= max(1, len(labelled) // 100):
        warnings.append(f"the task is multi-label only because of {len(several)} rows, such as {several[0].where}")
    subtypes = tuple(name for name in _names((row.subtypes for row in labelled), path) if label_key(name) != "none")
    if multilabel or len(classes) > 2:
        if subtypes or positive is not None:
            need = "subtypes need" if subtypes else "data.positive needs"
            raise InputError(f"{path}: {need} two classes and one label a row, but the labels are {some(classes)}")
        return Task("multilabel" if multilabel else "multiclass", classes), warnings

    if positive is not None:
        if label_key(positive) not in map(label_key, classes):
            raise InputError(f"data.positive: {positive!r} is not one of the classes, {some(classes)}")
        flip = label_key(positive) == label_key(classes[0])
    else:
        flip = _polarity(classes[0]) > _polarity(classes[1])
        if _polarity(classes[0]) == _polarity(classes[1]):
            warnings.append(f"{classes[1]!r} is the positive class only because it sorts last; set data.positive")
    return Task("binary", classes[::-1] if flip else classes, subtypes), warnings


def encode(rows: Sequence[Row], task: Task, foreign: bool = False) -> np.ndarray:
    """Targets, [rows, task.columns]. `foreign` rows did not define the task, and may say 0 and 1 for its classes."""
    classes = {label_key(name): index for index, name in enumerate(task.classes)}
    subtypes = {label_key(name): index for index, name in enumerate(task.subtypes)}
    if foreign and task.kind == "binary" and _polarity(task.classes[0]) < _polarity(task.classes[1]):
        classes = {"0": 0, "false": 0, "no": 0, "1": 1, "true": 1, "yes": 1} | classes

    def spread(marks: Marks, index: dict[str, int], names: tuple[str, ...], row: Row, may_be_none: bool) -> np.ndarray:
        values = np.full(len(names), marks.rest, np.float32)
        for name, value in marks.values:
            if (key := label_key(name)) in index:
                values[index[key]] = np.fmax(values[index[key]], value)
            elif key != "none" or not may_be_none:
                raise InputError(
                    f"{row.where}: {name!r} is not among the training labels, {some(names)}; "
                    "mend it, or rename it under `labels` in params.yaml"
                )
        return values

    def target(row: Row, label: Marks) -> np.ndarray:
        values = spread(label, classes, task.classes, row, task.kind == "multilabel")
        if task.kind != "multilabel" and np.nansum(values) != 1:
            raise InputError(f"{row.where}: expected exactly one of the labels {some(task.classes)}")
        if task.kind != "binary":
            return values if task.kind == "multilabel" else np.nan_to_num(values)
        kinds = np.full(len(subtypes), np.nan)
        if row.subtypes and subtypes:
            kinds = spread(row.subtypes, subtypes, task.subtypes, row, True)
            if values[1] != 1 and not any(value == value for _, value in row.subtypes.values):
                kinds = np.zeros(len(subtypes))  # people leave the subtypes of a negative row blank
        return np.r_[values[1] == 1, kinds]

    targets = np.full((len(rows), len(task.columns)), np.nan, np.float32)
    known: dict[tuple[Marks, Marks | None], np.ndarray] = {}
    for number, row in enumerate(rows):
        if row.label:
            if (key := (row.label, row.subtypes)) not in known:
                known[key] = target(row, row.label)
            targets[number] = known[key]
    return targets


def memberships(targets: np.ndarray, task: Task) -> np.ndarray:
    """Whether each row has each of the task's classes, then each of its subtypes."""
    return np.c_[targets[:, 0] == 0, targets == 1] if task.kind == "binary" else targets == 1


def _names(marks: Iterable[Marks | None], path: str) -> tuple[str, ...]:
    """One spelling of each name. Those of 0/1 columns keep the columns' order, and the others are sorted."""
    spelling: dict[str, str] = {}
    columns: dict[str, int] = {}
    for each in filter(None, dict.fromkeys(marks)):
        for name, _ in each.values:
            key = label_key(name)
            spelling[key] = max(spelling.get(key, ""), key if key.lstrip("-").isdecimal() else name)
            if each.rest != 0:
                columns.setdefault(key, len(columns))
        if len(spelling) > MAX_CLASSES:
            raise InputError(f"{path}: more labels than the limit of {MAX_CLASSES:,}; is data.columns.label right?")

    def order(key: str) -> tuple[int, str]:
        return columns.get(key, len(columns)), re.sub(r"\d+", lambda digits: digits[0].zfill(20), key) + key

    return tuple(spelling[key] for key in sorted(spelling, key=order))


def _polarity(name: str) -> float:
    """Higher for the name that is likelier to be the one to flag."""
    key = label_key(name)
    if key in YES or key in NO:
        return 3 if key in YES else -3
    if negated := re.match(r"(not|non|no)[ _-]+|non(?!e$)|not(?=[a-z]{4})", key):
        rest = key[negated.end() :]
        return 2 if rest.partition(" ")[0] in HARMLESS else -2 if HARMFUL.search(rest) else -0.5
    if key.startswith(("un", "in")) and (key[2:] in HARMLESS or HARMFUL.match(key[2:])):
        return -_polarity(key[2:]) * 2
    return -1 if key in HARMLESS else 1 if HARMFUL.search(key) else 0
