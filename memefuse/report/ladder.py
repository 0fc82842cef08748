"""The headline scores, and what each step from voter to adjustment added to them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from memefuse import evaluation
from memefuse.decide.thresholds import metric_name
from memefuse.report.charts import Axis
from memefuse.report.intervals import Estimate, bootstrap, estimate
from memefuse.report.run import Run
from memefuse.scores import headline, score

METRICS = {
    "macro_f1": "Macro-F1",
    "micro_f1": "Micro-F1",
    "task_b_f1": "Subtype F1",
    "accuracy": "Accuracy",
    "auroc": "AUROC",
}


class Rung(NamedTuple):
    step: str
    score: Estimate
    gain: Estimate | None  # over the base, on the same resamples


class Ladder(NamedTuple):
    metric: str
    rungs: list[Rung]
    axis: Axis


def headlines(run: Run) -> dict[str, Estimate | None]:
    """By metric. The values are those of metrics.json."""
    names = [name for name in METRICS if name in run.metrics[run.reported[0]]]

    def figures(rows: np.ndarray) -> np.ndarray:
        found = score(run.task, run.labels.truth[rows], run.fused.scores[rows], run.decided[rows])
        return np.array([found[name] for name in names], float)

    draws = bootstrap(figures, run.rows, len(run.task.columns))
    return {name: estimate(draws[:, number]) for number, name in enumerate(names)}


def ladders(run: Run) -> list[Ladder]:
    """One for the metric that the thresholds aim at, and one for the subtypes if there are any."""
    steps = evaluation.ladder(run.policy, run.params.voters, run.fused, run.decided)
    if not run.task.subtypes:
        del steps["adjustment"]
        if len(run.ballots) == 1:
            return []
    aim, scored = metric_name(run.task, run.params.decision), run.metrics[run.reported[0]]
    names = [aim if aim in scored else "accuracy", *(["task_b_f1"] if run.task.subtypes else [])]

    def figures(rows: np.ndarray) -> np.ndarray:
        truth = run.labels.truth[rows]
        found = [headline(run.task, truth, decided[rows]) for _, decided in steps.values()]
        return np.array([[each[name] for each in found] for name in names], float)

    draws = bootstrap(figures, run.rows, len(run.task.columns))  # (draws, metrics, steps)
    result = []
    for name, by_step in zip(names, np.moveaxis(draws, 0, -1), strict=True):
        rungs = [
            Rung(step, alone, estimate(own - by_step[0]) if number else None)
            for number, (step, own) in enumerate(zip(steps, by_step, strict=True))
            if (alone := estimate(own))
        ]
        if rungs:
            result.append(Ladder(name, rungs, Axis.around(name, np.array([rung.score for rung in rungs]))))
    return result
