"""Predictions as the table that users read."""

from __future__ import annotations

import numpy as np
import pandas as pd

from memefuse.decide.fusion import ZONE_NAMES
from memefuse.decide.policy import Ballot, Fused, Policy
from memefuse.task import Task


def joined(names: tuple[str, ...], decided: np.ndarray, empty: str) -> list[str]:
    return ["|".join(name for name, on in zip(names, row, strict=True) if on) or empty for row in decided]


def label_names(task: Task, decided: np.ndarray) -> list[str]:
    if task.kind == "binary":
        return [task.classes[int(on)] for on in decided[:, 0]]
    return joined(task.classes, decided, "none")


def answers(policy: Policy, ballots: list[Ballot], fused: Fused, decided: np.ndarray, rule: np.ndarray) -> pd.DataFrame:
    """The answer, then why: each voter's score, the zone and the rule, all for the column that `score` is of."""
    task, rows = policy.task, np.arange(len(decided))
    shown = np.zeros_like(rows) if task.kind == "binary" else fused.scores.argmax(1)
    table = {"label": label_names(task, decided), "score": fused.scores[rows, shown]}
    if task.subtypes:
        table["subtypes"] = joined(task.subtypes, decided[:, 1:], "")
    if policy.review is not None:
        table["review"] = ((fused.scores >= policy.review) & ~decided)[:, task.main].any(1)
    for column, name in list(enumerate(task.columns))[task.kind == "binary" :]:
        table[f"score:{name}"] = fused.scores[:, column]
    for ballot, scores in zip(ballots, fused.voters, strict=True):
        table[f"{ballot.name}_score"] = np.where(ballot.informed, scores[rows, shown], np.nan)
        table |= {f"{ballot.name}_{name}": values for name, values in ballot.notes.items()}
    table |= {"zone": ZONE_NAMES[fused.zone[rows, 0 if task.exclusive else shown]], "rule": rule}
    return pd.DataFrame(table).round(6)
