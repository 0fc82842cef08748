"""The labels, and the results that the stages after training hand each other."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow.parquet as pq

from memefuse.decide.policy import Ballot, Fused
from memefuse.pipeline.arrays import read_arrays, write_whole
from memefuse.pipeline.files import FUSED, LABELS, TASK, VOTERS
from memefuse.task import Task


@dataclass(frozen=True)
class Labels:
    task: Task
    ids: list[str]
    split: np.ndarray
    source: np.ndarray
    truth: np.ndarray

    @classmethod
    def read(cls) -> Labels:
        task, table = Task.load(TASK), pq.ParquetFile(LABELS).read()
        truth = np.stack([table[f"y{i}"].to_numpy() for i in range(len(task.columns))], 1).astype(float)
        return cls(task, table["id"].to_pylist(), table["split"].to_numpy(), table["source"].to_numpy(), truth)

    def of(self, rows: np.ndarray) -> np.ndarray:
        """The truth of these rows, with all others unknown."""
        return np.where(rows[:, None], self.truth, np.nan)


def write_ballot(ballot: Ballot, ids: list[str]) -> None:
    arrays = {"scores": ballot.scores, "informed": ballot.informed, **ballot.notes}
    write_whole(VOTERS / ballot.name / "scores.parquet", ids, arrays)


def read_ballots(voters: Iterable[tuple[str, str]], ids: list[str]) -> list[Ballot]:
    """Only the listed voters, as (name, reads): the files of a removed one stay on disk."""
    ballots = []
    for name, reads in voters:
        notes = read_arrays(VOTERS / name / "scores.parquet", ids)
        ballots.append(Ballot(name, reads, notes.pop("scores"), notes.pop("informed"), notes))
    return ballots


def write_fused(fused: Fused, ids: list[str]) -> None:
    write_whole(FUSED, ids, dict(fused) | {"voters": fused.voters.swapaxes(0, 1)})


def read_fused(ids: list[str]) -> Fused:
    arrays = read_arrays(FUSED, ids)
    return Fused(**arrays | {"voters": arrays["voters"].swapaxes(0, 1)})
