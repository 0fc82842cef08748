"""Training one voter, and scoring with it every row that it did not learn from."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np

from memefuse.decide.policy import Ballot
from memefuse.errors import InputError
from memefuse.parallel import progress
from memefuse.samples import Samples
from memefuse.voters.base import Training, Voter

FOLDS = 5


def training_data(
    voter: Voter, samples: Samples, split: np.ndarray, truth: np.ndarray, groups: np.ndarray
) -> tuple[Training, np.ndarray]:
    """What the voter may see, and which rows are its labelled ones."""
    informed = samples.has(voter.params.reads)
    labelled = (split == "train") & informed
    labelled[labelled] = voter.budget(samples.ids[labelled], truth[labelled])
    dev = (split == "dev") & informed & ~np.isnan(truth[:, 0])
    unlabelled = np.isin(split, ["train", "unlabelled"]) & informed & ~labelled
    target_domain = np.isin(split, ["test", "unlabelled"]) & informed
    data = Training(
        samples[labelled], truth[labelled], groups[labelled],
        samples[dev], truth[dev],
        samples[unlabelled], truth[unlabelled],
        samples[target_domain],
    )  # fmt: skip
    return data, labelled


def train_voter(
    name: str,
    make: Callable[[], Voter],
    samples: Samples,
    split: np.ndarray,
    truth: np.ndarray,
    groups: np.ndarray,
    cross_validate: bool,
    refit: bool,
    folder: Path,
) -> tuple[Ballot, list[dict[str, float]]]:
    """Saves the voter in `folder`, and returns its scores for all rows and its curves.

    Training rows get out-of-fold scores, if the voter is cheap or `cross_validate` is set, and otherwise NaN.
    Under `refit`, the saved voter has learned from dev too, and dev keeps the scores of the voter that had not.
    """
    voter = make()
    data, labelled = training_data(voter, samples, split, truth, groups)
    if len(np.unique(data.targets[:, voter.task.main], axis=0)) < 2:
        raise InputError(
            f"voters: {name} reads {' and '.join(voter.params.modalities())}, which the training rows "
            "do not have for two classes; remove it from voters"
        )
    voter.fit(data)
    held_out, curves, folds = voter.held_out, voter.curves, voter.folds or (FOLDS if cross_validate else None)
    dev, on_dev = (split == "dev") & ~np.isnan(truth[:, 0]), None
    if refit and dev.any():
        on_dev, settled = voter.predict(samples[dev]), voter.settled()
        voter = make()
        voter.params = settled
        voter.fit(training_data(voter, samples, np.where(dev, "train", split), truth, groups)[0])
    folder.mkdir(parents=True)
    voter.save(folder)

    voter = make()
    voter.load(folder)  # the saved copy answers here too, as it will in `predict`
    asked = split != "train"
    ballot = voter.ballot(name, samples[asked] if asked.any() else samples[:1])

    def spread(values: np.ndarray) -> np.ndarray:
        full = np.full((len(samples), *values.shape[1:]), np.nan)
        full[asked] = values[: asked.sum()]
        return full

    scores = spread(ballot.scores)
    if on_dev is not None:
        scores[dev] = on_dev
    if held_out is not None or folds:
        scores[labelled] = out_of_fold(make, data, folds or FOLDS) if held_out is None else held_out
    notes = {key: spread(values) for key, values in ballot.notes.items()}
    return Ballot(name, ballot.reads, scores, samples.has(ballot.reads), notes), curves


def out_of_fold(make: Callable[[], Voter], data: Training, folds: int) -> np.ndarray:
    scores = np.full(data.targets.shape, np.nan)
    with progress("cross-validation", folds, "folds") as bar:
        for fold in range(folds):
            held = data.groups % folds == fold
            if held.any() and not held.all():
                voter = make()
                voter.fit(data.only(~held))
                scores[held] = voter.predict(data.samples[held])
            bar.update()
    return scores
