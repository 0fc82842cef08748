"""A study's table: each row's mean and spread over the seeds, and its paired difference from the first row."""

from __future__ import annotations

from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from memefuse.errors import InputError
from memefuse.evaluation import scored_splits
from memefuse.pipeline.arrays import read_arrays
from memefuse.pipeline.files import DECISIONS
from memefuse.pipeline.results import Labels, read_fused
from memefuse.scores import headline
from memefuse.task import Task

RESAMPLES = 400


@dataclass(frozen=True)
class Outcome:
    """One run's answers: for each labelled split, its ids, truth and decisions."""

    task: Task
    splits: dict[str, tuple[list[str], np.ndarray, np.ndarray]]

    @classmethod
    def read(cls, project: Path) -> Outcome:
        with chdir(project):
            labels = Labels.read()
            decided = read_arrays(DECISIONS, labels.ids)["decided"]
            scored = scored_splits(labels.split, labels.source, read_fused(labels.ids))
        known = {name: np.flatnonzero(rows & ~np.isnan(labels.truth[:, 0])) for name, rows in scored.items()}
        if len(known["test"]):
            known.pop("cv", None)
        return cls(
            labels.task,
            {
                name: ([labels.ids[r] for r in rows], labels.truth[rows], decided[rows])
                for name, rows in known.items()
                if len(rows)
            },
        )


def _figures(runs: list[Outcome], split: str, seeds: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(seeds, metrics)."""
    _, truth, _ = runs[0].splits[split]
    scores = [headline(runs[0].task, truth[rows], runs[seed].splits[split][2][rows]).values() for seed in seeds]
    return np.array([list(each) for each in scores], float)


def compare(outcomes: dict[str, list[Outcome]]) -> pd.DataFrame:
    """The 95% interval resamples the rows and the seeds, the same draw for both sides of the difference."""
    first = next(iter(outcomes.values()))
    records = []
    for split, (ids, truth, decided) in first[0].splits.items():
        if any(run.splits.get(split, [None])[0] != ids for runs in outcomes.values() for run in runs):
            continue  # rows that differ cannot be paired
        random, seeds = np.random.default_rng(0), len(first)
        draws = [
            (random.integers(seeds, size=seeds), random.integers(len(ids), size=len(ids))) for _ in range(RESAMPLES)
        ]
        reference = None
        for name, runs in outcomes.items():
            figures = _figures(runs, split, np.arange(seeds), np.arange(len(ids)))
            means = np.array([figures.mean(0), *(_figures(runs, split, *draw).mean(0) for draw in draws)])
            reference = means if reference is None else reference
            differences = pd.DataFrame(means - reference)
            for column, metric in enumerate(headline(first[0].task, truth, decided)):
                spread = figures[:, column].std(ddof=1) if seeds > 1 else np.nan
                interval = differences[column][1:].quantile([0.025, 0.975])
                records.append((name, split, metric, means[0, column], spread, differences[column][0], *interval))
    if not records:
        raise InputError("the study's rows share no labelled dev or test split to be compared on")
    return pd.DataFrame(records, columns=["row", "split", "metric", "mean", "sd", "difference", "low", "high"]).round(4)


def markdown(table: pd.DataFrame, title: str, method: str) -> str:
    """Every metric of the first split, which is test where there is one, and one metric of the others."""
    key = "micro_f1" if "micro_f1" in table.metric.values else "macro_f1"
    shown = table[(table.split == table.split.iloc[0]) | (table.metric == key)]
    columns = {"Row": [" ".join(name.split()).replace("|", r"\|").replace("<", r"\<") for name in table.row.unique()]}
    for (split, metric), part in shown.groupby(["split", "metric"], sort=False):
        columns[f"{split} {metric}"] = [
            f"{row.mean:.3f}"
            + (f" ± {row.sd:.3f}" if row.sd == row.sd else "")
            + (f" ({row.difference:+.3f}: {row.low:+.3f} to {row.high:+.3f})" if place else "")
            for place, row in enumerate(part.itertuples())
        ]
    lines = [list(columns), ["---"] * len(columns), *zip(*columns.values(), strict=True)]
    legend = "Mean ± standard deviation; in brackets, the difference from the first row and its paired 95% interval."
    return "\n".join([f"## {title}", "", f"{method} {legend}", "", *(f"| {' | '.join(line)} |" for line in lines), ""])
