"""Training rows against test rows, for each modality (PBR's Fig. 3)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from memefuse.data.labels import memberships
from memefuse.report.charts import COLOURS, Axis, Chart, Series
from memefuse.report.run import Run, sample
from memefuse.report.shift import chance_limit, domain_auroc, principal_plane
from memefuse.report.words import word_features
from memefuse.voters.base import unit

ROWS = 2000  # of each side, for the classifier
POINTS = 500  # of each side, on the map


class Map(NamedTuple):
    features: str
    target: str  # the split that is set against training
    auroc: float
    chance: float
    charts: list[Chart]


def maps(run: Run) -> list[Map]:
    """Of the frozen embeddings; where there is none of the texts, their words stand in."""
    split = run.labels.split
    target = next((name for name in ("test", "unlabelled", "dev") if name in split), None)
    if target is None:
        return []
    found = []
    for modality, content in (("image", run.images), ("text", run.texts)):
        present = np.array([bool(each) for each in content])
        rows = np.concatenate([sample(np.flatnonzero(present & (split == name)), ROWS) for name in ("train", target)])
        if modality in run.embeddings:
            features, x = f"{modality.title()} embeddings", run.embeddings[modality][rows]
        elif modality == "text":
            features, x = "Words", word_features([run.texts[row] for row in rows])
        else:
            continue
        known = np.isfinite(x).all(1)
        rows, x = rows[known], unit(x[known])
        trained = split[rows] == "train"
        if x.size and (area := domain_auroc(x[trained], x[~trained])) is not None:
            charts = _charts(run, target, rows, principal_plane(x))
            found.append(Map(features, target, area, chance_limit(trained.sum(), (~trained).sum()), charts))
    return found


def _charts(run: Run, target: str, rows: np.ndarray, plane: np.ndarray) -> list[Chart]:
    """Both splits together, then each by class where there are colours enough."""
    x, y = (Axis.around(f"component {n + 1}", plane[:, n], numbered=False) for n in range(2))
    sides = {name: sample(np.flatnonzero(run.labels.split[rows] == name), POINTS) for name in ("train", target)}

    def dots(name: str, shown: np.ndarray, colour: int) -> Series:
        return Series(name, plane[shown, 0], plane[shown, 1], "dots", colour)

    charts = [Chart(f"train and {target}", x, y, [dots("train", sides["train"], 7), dots(target, sides[target], 3)])]
    if run.task.kind != "multilabel" and len(run.task.classes) <= COLOURS:
        member = memberships(run.labels.truth[rows], run.task)
        for name, shown in sides.items():
            if member[shown].any():
                series = [dots(each, shown[member[shown, n]], n) for n, each in enumerate(run.task.classes)]
                charts.append(Chart(f"{name}, by class", x, y, series))
    return charts
