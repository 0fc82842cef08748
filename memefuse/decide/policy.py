"""All that is learned after the voters, and its application to any rows, in the pipeline and in `predict` alike."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict

from memefuse.decide import fusion
from memefuse.decide.adjustment import adjust
from memefuse.decide.calibration import Calibration, calibrated, fit_calibration
from memefuse.decide.thresholds import decide, fit_thresholds, metric_name, operating_point
from memefuse.params.sections import AdjustmentParams, DecisionParams, FusionParams
from memefuse.scores import headline
from memefuse.task import Task

BASE_PRIOR = 3  # where held-out rows are few, the base counts this many times as much as each other voter


@dataclass(frozen=True)
class Ballot:
    """One voter's scores for some rows."""

    name: str
    reads: str
    scores: np.ndarray  # (rows, columns); NaN for a training row that was never held out
    informed: np.ndarray  # whether the row has anything that this voter reads
    notes: dict[str, np.ndarray]  # further columns for the predictions


class Fused(BaseModel):
    """The fusion's result for some rows."""

    model_config = ConfigDict(arbitrary_types_allowed=True)
    voters: np.ndarray  # calibrated scores, (voters, rows, columns)
    scores: np.ndarray
    zone: np.ndarray
    margin: np.ndarray  # of the multimodal voters' main score from their threshold, for rule 2


class Policy(BaseModel):
    task: Task
    calibrations: list[Calibration | None]  # for each voter
    voter_thresholds: list[list[float]]
    low: list[float]
    high: list[float]
    weights: list[list[float]]  # (zones, voters)
    majority: bool
    recalibration: Calibration | None = None  # of a stacked vote
    thresholds: list[float] = []
    review: list[float] | None = None  # from here up to the threshold, a person should look

    def fuse(self, ballots: list[Ballot]) -> Fused:
        exclusive = self.task.exclusive
        voters = np.stack([calibrated(b.scores, c, exclusive) for b, c in zip(ballots, self.calibrations, strict=True)])
        cast = _cast(voters, ballots)
        zone = fusion.zones(cast[0], self.low, self.high, exclusive)
        scores = fusion.late_sequential_fusion(cast, zone, np.array(self.weights), self.majority, exclusive)
        scores = np.where(np.isnan(scores), voters[0], scores)  # neither picture nor text: the base's prior
        multimodal = [i for i, b in enumerate(ballots) if i and b.reads == "both"] or [0]
        cuts = [0.5 if exclusive else self.voter_thresholds[i][0] for i in multimodal]
        margin = np.abs(voters[multimodal, :, 0].mean(0) - np.mean(cuts))
        return Fused(voters=voters, scores=calibrated(scores, self.recalibration, exclusive), zone=zone, margin=margin)

    def adjusted(self, fused: Fused, params: AdjustmentParams) -> tuple[np.ndarray, np.ndarray]:
        """The final decisions, and the rule that changed each row."""
        decided = decide(self.task, fused.scores, self.thresholds)
        if not self.task.subtypes:
            return decided, np.full(len(decided), "")
        return adjust(decided, fused.zone[:, 0], fused.margin, params)

    def save(self, path: Path) -> None:
        path.write_text(self.model_dump_json(indent=2) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: Path) -> Policy:
        return cls.model_validate_json(path.read_bytes())


def _cast(voters: np.ndarray, ballots: list[Ballot]) -> np.ndarray:
    """The scores, without those of voters that had nothing to read."""
    return np.where(np.stack([ballot.informed for ballot in ballots])[..., None], voters, np.nan)


def fit_policy(
    task: Task,
    ballots: list[Ballot],
    truth: np.ndarray,
    ranked: np.ndarray,
    params: FusionParams,
    decision: DecisionParams,
) -> Policy:
    """`truth` is NaN wherever a label may not be used. `ranked` marks the rows among which Eq. 4's ranks are taken."""
    exclusive = task.exclusive
    calibrations = [
        fit_calibration(b.scores[b.informed], truth[b.informed], exclusive) if params.calibrate else None
        for b in ballots
    ]
    cast = _cast(
        np.stack([calibrated(b.scores, c, exclusive) for b, c in zip(ballots, calibrations, strict=True)]), ballots
    )
    sure = fusion.confidence(cast[0, ranked], exclusive)
    low, high = (fusion.rank_borders(sure, b) if params.borders == "ranks" else [b] for b in (params.low, params.high))
    weights = _weights(ballots, cast, truth, fusion.zones(cast[0], low, high, exclusive), params, exclusive)
    policy = Policy(
        task=task,
        calibrations=calibrations,
        voter_thresholds=[fit_thresholds(task, scores, truth, decision) for scores in cast],
        low=low,
        high=high,
        weights=weights.tolist(),
        majority=params.vote == "majority",
    )

    # Weights move back towards the base until the fusion is no worse than it where every voter was held out.
    shared = ~np.isnan(sum(ballot.scores for ballot in ballots) + truth)[:, task.main].any(1)
    metric = metric_name(task, decision)

    def worth(scores: np.ndarray, thresholds: list[float]) -> float:
        figures = headline(task, truth[shared], decide(task, scores[shared], thresholds))
        return figures.get(metric, figures["accuracy"]) or 0.0

    for share in (1.0, 0.5, 0.25, 0.0):
        policy.weights = (share * weights + (1 - share) * (np.arange(len(ballots)) == 0)).tolist()
        policy.recalibration = None
        if params.method == "stacked" and params.enabled and params.calibrate and share:
            policy.recalibration = fit_calibration(policy.fuse(ballots).scores[shared], truth[shared], exclusive)
        fused = policy.fuse(ballots)
        # A training row that the base never held out cannot stand for the fusion.
        scores = np.where(np.isnan(ballots[0].scores), np.nan, fused.scores)
        policy.thresholds = fit_thresholds(task, scores, truth, decision) if share else policy.voter_thresholds[0]
        if params.weights != "learned" or not shared.any():
            break
        if worth(scores, policy.thresholds) >= worth(fused.voters[0], policy.voter_thresholds[0]):
            break
    policy.thresholds, policy.review = operating_point(task, scores, truth, policy.thresholds, decision)
    return policy


def _weights(
    ballots: list[Ballot], cast: np.ndarray, truth: np.ndarray, zone: np.ndarray, params: FusionParams, exclusive: bool
) -> np.ndarray:
    """(zones, voters), each row summing to 1."""
    weights = fusion.entitled([ballot.reads for ballot in ballots])
    if not params.enabled:
        return weights[[fusion.HIGH] * 3]
    if params.method == "stacked":
        weights, zone = weights[[fusion.MIDDLE]], np.zeros_like(zone)
    if isinstance(params.weights, dict):
        weights *= [params.weights[ballot.name] for ballot in ballots]
    elif params.weights == "learned":
        likelihood = (cast * truth).sum(-1, keepdims=True) if exclusive else np.abs(1 - truth - cast)
        for number, voting in enumerate(weights > 0):
            cases = likelihood[voting][:, zone == number]
            prior = np.r_[BASE_PRIOR, np.ones(len(cases) - 1)]
            weights[number, voting] = fusion.mixture_weights(cases[:, ~np.isnan(cases).any(0)], prior)
    return np.broadcast_to(weights / weights.sum(1, keepdims=True), (3, len(ballots)))
