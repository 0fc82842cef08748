"""The voters' confidence against each other and in the fusion's zones (PBR's Figs. 5 and 6)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from memefuse.decide.fusion import ZONE_NAMES
from memefuse.decide.thresholds import decide
from memefuse.report.charts import Axis, Band, Chart, Series
from memefuse.report.run import Run, sample

POINTS = 1200
CHARTS = 6
BINS = 20
READS = {"image": "image", "text": "text", "both": "image and text"}


class Zone(NamedTuple):
    name: str
    cases: int
    base: float | None  # the share of them that the base alone gets right
    final: float | None
    weights: list[float]


class Cases(NamedTuple):
    """Yes-or-no questions: a row's main label, each of its labels, or whether the base chose the right class."""

    names: tuple[str, str]  # of no and yes
    colours: tuple[int, int]
    true: np.ndarray
    scores: np.ndarray  # (voters, cases); NaN where a voter had nothing to read
    zone: np.ndarray
    base_right: np.ndarray
    right: np.ndarray


def cases_of(run: Run) -> Cases:
    task, rows, fused = run.task, run.rows, run.fused
    truth, voters = run.labels.truth[rows][:, task.main], fused.voters[:, rows]
    base = decide(task, voters[0], run.policy.voter_thresholds[0])
    base_right, right = (decided[:, task.main] == truth for decided in (base, run.decided[rows]))
    asked = base if task.exclusive else np.ones(truth.shape, bool)
    informed = np.stack([ballot.informed[rows] for ballot in run.ballots])[:, np.nonzero(asked)[0]]
    names = {
        "binary": (task.classes[0], task.classes[-1]),
        "multiclass": ("base wrong", "base right"),
        "multilabel": ("label does not apply", "label applies"),
    }
    return Cases(
        names[task.kind],
        (1, 0) if task.exclusive else (0, 1),  # orange is for wrong, and for what is flagged
        truth[asked] == 1,
        np.where(informed, voters[..., task.main][:, asked], np.nan),
        fused.zone[rows][:, task.main].ravel(),
        *(each.all(1) if task.exclusive else each.ravel() for each in (base_right, right)),
    )


def fuses_by_zone(run: Run) -> bool:
    return len(run.ballots) > 1 and run.params.fusion.enabled and run.params.fusion.method == "zones"


def zone_table(run: Run, cases: Cases) -> list[Zone]:
    zones = []
    for number, name in list(enumerate(ZONE_NAMES))[run.task.exclusive :] if fuses_by_zone(run) else ():
        inside = cases.zone == number
        base, final = (right[inside].mean() if inside.any() else None for right in (cases.base_right, cases.right))
        zones.append(Zone(name, inside.sum(), base, final, run.policy.weights[number]))
    return zones


def _bands(run: Run, voter: int) -> list[Band]:
    """Zones lie along the base's score, and cannot be drawn where each label has its own borders."""
    lows, highs = (set(borders[run.task.main]) for borders in (run.policy.low, run.policy.high))
    if voter or not fuses_by_zone(run) or len(lows) > 1 or len(highs) > 1:
        return []
    borders = np.clip([0, 0 if run.task.exclusive else lows.pop(), highs.pop(), 1], 0, 1)
    return [Band(*band) for band in zip(ZONE_NAMES, borders[:-1], borders[1:], strict=True) if band[1] < band[2]]


def _axis(run: Run, voter: int) -> Axis:
    return Axis(f"{run.ballots[voter].name} ({READS[run.ballots[voter].reads]})")


def joint(run: Run, cases: Cases) -> list[Chart]:
    """An image voter against a text voter, where there are such, then the base against each other voter."""
    reads = [ballot.reads for ballot in run.ballots]
    pairs = [(0, other) for other in range(1, len(reads))]
    if "image" in reads and "text" in reads:
        pair = (reads.index("image"), reads.index("text"))
        pairs.insert(0, pair if pair[1] else pair[::-1])  # the base goes across, where its zones are
    shown = sample(np.arange(len(cases.true)), POINTS)
    charts = []
    for across, up in list(dict.fromkeys(pairs))[:CHARTS]:
        series = []
        for right in (True, False):
            for true, name in enumerate(cases.names):
                x, y = cases.scores[[across, up]][:, shown[(cases.true[shown] == true) & (cases.right[shown] == right)]]
                series.append(Series(name if right else "", x, y, "dots" if right else "crosses", cases.colours[true]))
        title = f"{run.ballots[across].name} against {run.ballots[up].name}"
        charts.append(Chart(title, _axis(run, across), _axis(run, up), series, _bands(run, across)))
    return charts


def densities(run: Run, cases: Cases) -> list[Chart]:
    """For each voter, how its scores spread over the true and the false cases."""
    edges, charts = np.linspace(0, 1, BINS + 1), []
    for voter, scores in enumerate(cases.scores[:CHARTS]):
        series = []
        for true, name in enumerate(cases.names):
            counts = np.histogram(scores[(cases.true == true) & ~np.isnan(scores)].clip(0, 1), edges)[0]
            outline = np.r_[0, np.repeat(counts / max(counts.sum(), 1), 2), 0]
            series.append(Series(name, np.repeat(edges, 2), outline, "area", cases.colours[true]))
        y = Axis("share of its group", 0, 1.05 * max(each.y.max() for each in series) or 1)
        charts.append(Chart(f"Scores of {run.ballots[voter].name}", _axis(run, voter), y, series, _bands(run, voter)))
    return charts
