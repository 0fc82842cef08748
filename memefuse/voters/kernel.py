"""Kernel ridge regression on frozen features. It suits dense embeddings better than trees do, and its leave-one-out
scores come in closed form, so every training row also serves to calibrate it."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from memefuse.decide.calibration import inverse_temperature, logit, platt, sigmoid, softmax
from memefuse.params.voters import KernelParams
from memefuse.samples import Samples
from memefuse.voters.base import Training, Voter, centre_of, centred

GAMMA = 1.5  # the kernel is exp(GAMMA * (cosine - 1))
PENALTIES = (0.1, 0.5, 2.0)
IMAGE_SHARES = (0.5, 0.3, 0.7)  # of the cosine; the text has the rest
PATCH_WEIGHT = 0.6  # of the mean patch token, which sees layout and style, beside 1 for each image embedding
CHUNK = 4096
MOST_TWINS = 256  # a larger group, such as a placeholder picture's, is left out in parts

Solution = tuple[np.ndarray, np.ndarray]


def kernel(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.exp(GAMMA * (a @ b.T - 1))


def twins(groups: np.ndarray | None) -> Iterator[np.ndarray]:
    """The rows that share a picture. They are left out together, or each would give the others' label away."""
    if groups is not None:
        order = np.argsort(groups, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
            yield from np.array_split(rows, 1 + len(rows) // MOST_TWINS) if len(rows) > 1 else ()


def exact(gram: np.ndarray, y: np.ndarray, penalty: float, groups: np.ndarray | None = None) -> Solution:
    """A coefficient for each row, and each row's prediction had its group been left out."""
    from scipy.linalg import cholesky, lapack

    factor = cholesky(gram + penalty * np.eye(len(gram), dtype=gram.dtype), lower=True, check_finite=False)
    inverse = lapack.get_lapack_funcs("trtri", [factor])(factor, lower=True)[0]
    coefficients = inverse.T @ (inverse @ y.astype(gram.dtype))
    errors = coefficients / np.square(inverse).sum(0)[:, None]
    for rows in twins(groups):
        errors[rows] = np.linalg.solve(inverse[:, rows].T @ inverse[:, rows], coefficients[rows])
    return coefficients, y - errors


def nystroem(
    x: np.ndarray, landmarks: np.ndarray, y: np.ndarray, penalty: float, groups: np.ndarray | None = None
) -> Solution:
    """As `exact`, with a coefficient for each landmark, in time linear in the rows."""
    identity = np.eye(len(landmarks))
    whiten = np.linalg.inv(np.linalg.cholesky(kernel(landmarks, landmarks) + 1e-3 * identity)).T.astype(np.float32)
    chunks = [slice(start, start + CHUNK) for start in range(0, len(x), CHUNK)]
    gram, moment = penalty * identity, np.zeros((len(landmarks), y.shape[1]))
    for rows in chunks:
        features = kernel(x[rows], landmarks) @ whiten
        gram += features.T @ features
        moment += features.T @ y[rows]
    root = np.linalg.inv(np.linalg.cholesky(gram)).T
    basis, weights = (whiten @ root).astype(np.float32), root.T @ moment
    held_out = np.empty_like(y)
    for rows in chunks:
        features = kernel(x[rows], landmarks) @ basis
        leverage = np.square(features).sum(1, keepdims=True)
        held_out[rows] = (features @ weights - leverage * y[rows]) / (1 - leverage)
    for same in twins(groups):
        features = kernel(x[same], landmarks) @ basis
        held_out[same] = y[same] - np.linalg.solve(
            np.eye(len(same)) - features @ features.T, y[same] - features @ weights
        )
    return basis @ weights, held_out


class Kernel(Voter[KernelParams]):
    Params = KernelParams

    def _blocks(self, samples: Samples) -> dict[str, np.ndarray]:
        blocks = dict(samples.features)
        if "regions" in blocks:
            blocks["image:patches"] = blocks.pop("regions").mean(1, dtype=np.float32)
        return {name: blocks[name] for name in sorted(blocks) if name.partition(":")[0] in self.params.modalities()}

    def _joined(self, blocks: dict[str, np.ndarray], image_share: float) -> np.ndarray:
        """Rows whose dot product is the weighted mean of every encoder's cosine."""
        is_image = np.array([name.startswith("image") for name in blocks])
        shares = np.array([PATCH_WEIGHT if name == "image:patches" else 1.0 for name in blocks])
        for side, share in ((is_image, image_share), (~is_image, 1 - image_share)):
            shares[side] *= share / (shares[side].sum() or 1)
        scales = np.sqrt(shares / shares.sum()).astype(np.float32)
        parts = (centred(x, self.saved[f"centre.{name}"]) for name, x in blocks.items())
        return np.hstack([scale * part for scale, part in zip(scales, parts, strict=True)])

    def _choose(self, blocks: dict[str, np.ndarray], y: np.ndarray, groups: np.ndarray) -> tuple[float, float]:
        """The image's share and the penalty with the least leave-one-out error, one after the other."""

        def error(share: float, penalties: tuple[float, ...]) -> list[float]:
            x = self._joined(blocks, share)
            gram = kernel(x, x)
            return [float(np.square(exact(gram, y, penalty, groups)[1] - y).mean()) for penalty in penalties]

        least, penalty = min(zip(error(IMAGE_SHARES[0], PENALTIES), PENALTIES, strict=True))
        others = IMAGE_SHARES[1:] if self.params.reads == "both" else ()
        return min([(least, IMAGE_SHARES[0]), *((error(s, (penalty,))[0], s) for s in others)])[1], penalty

    def fit(self, data: Training) -> None:
        blocks = self._blocks(data.samples)
        self.saved = {f"centre.{name}": centre_of(x) for name, x in blocks.items()}
        known = ~np.isnan(data.targets)
        prior = (np.nansum(data.targets, 0) + 0.5) / (known.sum(0) + 1)
        y = data.targets - prior
        chosen = np.sort(np.random.default_rng(self.context.seed).permutation(len(y))[: self.params.landmarks])
        some = {name: x[chosen] for name, x in blocks.items()}
        share, penalty = self._choose(some, np.nan_to_num(y[chosen, self.task.main]), data.groups[chosen])
        x = self._joined(blocks, share)

        coefficients, held_out = np.zeros((len(chosen), y.shape[1])), np.full(y.shape, np.nan)
        for rows in np.unique(known.T, axis=0):  # the subtypes may be known for fewer rows than the main label
            columns = (rows == known.T).all(1)
            cells, groups = np.ix_(rows, columns), data.groups[rows]
            if len(chosen) < len(y):
                coefficients[:, columns], held_out[cells] = nystroem(x[rows], x[chosen], y[cells], penalty, groups)
            elif rows.any():
                coefficients[cells], held_out[cells] = exact(kernel(x[rows], x[rows]), y[cells], penalty, groups)

        # Ridge estimates a probability's distance from the prior; these turn that into log-odds.
        if self.task.exclusive:
            slope = 4 * inverse_temperature(4 * (held_out + prior), data.targets, 1.0) * np.ones_like(prior)
            intercept = slope * prior
        else:
            start = 1 / np.maximum(prior * (1 - prior), 0.05)
            z = (start * held_out + logit(prior)).T
            a, b = np.array([platt(z[c, rows], data.targets[rows, c], 1.0) for c, rows in enumerate(known.T)]).T
            slope, intercept = a * start, a * logit(prior) + b
        self.saved |= {
            "image_share": np.array(share),
            "landmarks": x[chosen],
            "coefficients": coefficients * slope,
            "intercept": intercept,
        }
        self.held_out = self._probabilities(held_out * slope)

    def _probabilities(self, logits: np.ndarray) -> np.ndarray:
        return (softmax if self.task.exclusive else sigmoid)(logits + self.saved["intercept"])

    def predict(self, samples: Samples) -> np.ndarray:
        share, logits = float(self.saved["image_share"]), []
        for start in range(0, len(samples), CHUNK):
            x = self._joined(self._blocks(samples[start : start + CHUNK]), share)
            logits.append(kernel(x, self.saved["landmarks"]) @ self.saved["coefficients"])
        return self._probabilities(np.concatenate(logits))

    def save(self, folder: Path) -> None:
        save_file(self.saved, folder / "kernel.safetensors")

    def load(self, folder: Path) -> None:
        self.saved = load_file(folder / "kernel.safetensors")


VOTER = Kernel
