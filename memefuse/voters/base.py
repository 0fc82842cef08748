"""What a voter is given, and what it owes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from memefuse.decide.policy import Ballot
from memefuse.params.sections import RuntimeParams
from memefuse.params.voters import Context, VoterParams
from memefuse.samples import Samples
from memefuse.task import Task

P = TypeVar("P", bound=VoterParams)


@dataclass(frozen=True)
class Training:
    """Test labels never come here. Targets have a column for each of the task's, with NaN for unknown subtypes."""

    samples: Samples  # the labelled training rows that hold something that the voter reads
    targets: np.ndarray
    groups: np.ndarray  # a hash of each row's content: `groups % k` makes folds that keep identical pictures together
    dev: Samples
    dev_targets: np.ndarray
    unlabelled: Samples
    hidden_targets: np.ndarray  # of the unlabelled rows, where a label budget hid them: for curves only
    target_domain: Samples  # the test and unlabelled inputs

    def only(self, rows: np.ndarray) -> Training:
        return replace(self, samples=self.samples[rows], targets=self.targets[rows], groups=self.groups[rows])


class Voter(ABC, Generic[P]):
    Params: type[VoterParams] = VoterParams  # the schema of the voter's settings

    def __init__(self, params: P, task: Task, context: Context, runtime: RuntimeParams) -> None:
        self.params, self.task, self.context, self.runtime = params, task, context, runtime
        self.curves: list[dict[str, float]] = []  # figures by `step`, which become DVC plots
        self.held_out: np.ndarray | None = None  # scores of the training rows, if `fit` gets them for nothing
        self.checkpoint: Path | None = None  # a file that outlives an interrupted `fit` with these inputs

    @property
    def folds(self) -> int | None:
        """Into how many folds it is cheap enough to train again, for out-of-fold scores."""
        return None

    def budget(self, ids: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Which of the training rows keep their labels. The others come to `fit` as unlabelled."""
        return np.ones(len(ids), bool)

    @abstractmethod
    def fit(self, data: Training) -> None: ...

    def settled(self) -> P:
        """After `fit`, the settings with whatever dev decided written in, so that `refit` can do without dev."""
        return self.params

    @abstractmethod
    def predict(self, samples: Samples) -> np.ndarray:
        """Probabilities, (rows, task columns), also for rows that lack a picture or a text."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write all that `load` needs, in formats that hold no code."""

    @abstractmethod
    def load(self, folder: Path) -> None: ...

    def explained(self, samples: Samples) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """`predict`, with any further columns for the predictions table."""
        return self.predict(samples), {}

    def ballot(self, name: str, samples: Samples) -> Ballot:
        scores, notes = self.explained(samples)
        return Ballot(name, self.params.reads, scores.astype(float), samples.has(self.params.reads), notes)


def unit(x: np.ndarray) -> np.ndarray:
    return x / np.maximum(np.linalg.norm(x, axis=-1, keepdims=True), 1e-12)


def centre_of(embeddings: np.ndarray) -> np.ndarray:
    """The mean direction of the rows that are present."""
    present = ~np.isnan(embeddings[:, 0])
    return unit(embeddings[present]).sum(0) / np.float32(max(present.sum(), 1))


def centred(embeddings: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Unit vectors about the centre. CLIP's embeddings crowd into a narrow cone; a missing one becomes zero."""
    return np.nan_to_num(unit(unit(embeddings) - centre))
