"""What the earlier stages left, as the report needs it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from memefuse import evaluation
from memefuse.decide.policy import Ballot, Fused, Policy
from memefuse.params import Params
from memefuse.pipeline.arrays import read_arrays
from memefuse.pipeline.files import CLIP, CONTENT, DECISIONS, POLICY, REPORTS, VOTERS
from memefuse.pipeline.results import Labels, read_ballots, read_fused
from memefuse.pipeline.stage import planned, read_json
from memefuse.task import Task


@dataclass(frozen=True)
class Run:
    """Every array has a row for each of `labels.ids`."""

    params: Params
    labels: Labels
    images: list[str]  # paths; "" for none
    texts: list[str]
    embeddings: dict[str, np.ndarray]  # by modality; empty where no voter needs them
    ballots: list[Ballot]
    policy: Policy
    fused: Fused
    decided: np.ndarray
    rule: np.ndarray
    metrics: dict[str, Any]
    curves: dict[str, list[dict[str, float]]]  # by voter
    summary: dict[str, Any]  # reports/data.json
    unread_texts: int

    @classmethod
    def read(cls) -> Run:
        labels, voters = Labels.read(), planned("fuse")["voters"]
        content = pd.read_parquet(CONTENT, columns=["id", "image", "text"]).set_index("id").loc[labels.ids]
        return cls(
            params=Params(**planned("report")["params"], runtime=planned("runtime")),
            labels=labels,
            images=content.image.tolist(),
            texts=content.text.tolist(),
            embeddings={name.removesuffix("_embedding"): x for name, x in read_arrays(CLIP, labels.ids).items()},
            ballots=read_ballots(voters.items(), labels.ids),
            policy=Policy.load(POLICY),
            fused=read_fused(labels.ids),
            **read_arrays(DECISIONS, labels.ids),
            metrics=read_json(REPORTS / "metrics.json"),
            curves={voter: read_json(VOTERS / voter / "curves.json") for voter in voters},
            summary=read_json(REPORTS / "data.json"),
            unread_texts=len(pd.read_csv(REPORTS / "unread_texts.csv")),
        )

    @property
    def task(self) -> Task:
        return self.labels.task

    @cached_property
    def reported(self) -> tuple[str, np.ndarray]:
        """The split that the report judges, and the numbers of its labelled rows, of which there may be none."""
        splits = evaluation.scored_splits(self.labels.split, self.labels.source, self.fused)
        name, rows = evaluation.reported_split(splits, self.labels.truth)
        return name, np.flatnonzero(rows)

    @property
    def rows(self) -> np.ndarray:
        return self.reported[1]


def sample(rows: np.ndarray, limit: int) -> np.ndarray:
    """At most `limit` of the rows, in their order, and the same ones on every run."""
    if len(rows) <= limit:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), limit, replace=False))]
