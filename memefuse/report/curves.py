"""Each voter's training curves; MSC's are its paper's Figs. 4 and 5."""

from __future__ import annotations

import numpy as np

from memefuse.report.charts import COLOURS, Axis, Chart, Series

POINTS = 200
# Figures whose names hold the same key share a chart. The first key that fits counts.
FAMILIES = {
    "pseudo_labels_": "pseudo-labels in a batch",
    "pseudo_label_accuracy_": "accuracy of the pseudo-labels",
    "dev_accuracy_": "accuracy on dev",
    "_right": "share right on dev",
    "loss": "loss",
}


def curve_charts(voter: str, points: list[dict[str, float]]) -> list[Chart]:
    families: dict[str, list[Series]] = {}
    for figure in dict.fromkeys(name for point in points for name in point if name != "step"):
        curve = np.array([(point["step"], point[figure]) for point in points if point.get(figure) is not None])
        if len(curve):
            key = next((key for key in FAMILIES if key in figure), "")
            series = families.setdefault(FAMILIES.get(key, figure), [])
            name = figure.replace(key, "").replace("_", " ").strip() if key else ""
            x, y = curve[np.unique(np.linspace(0, len(curve) - 1, POINTS).astype(int))].T
            series.append(Series(name, x, y, "line" if len(x) > 10 else "marked line", len(series)))
    return [
        _chart(f"{voter}: {title}", series[start : start + COLOURS])
        for title, series in families.items()
        for start in range(0, len(series), COLOURS)
    ]


def _chart(title: str, series: list[Series]) -> Chart:
    x, y = np.concatenate([each.x for each in series]), np.concatenate([each.y for each in series])
    recoloured = [each._replace(colour=each.colour % COLOURS) for each in series]
    return Chart(title, Axis.around("step", np.r_[0, x]), Axis.around("", y), recoloured)
