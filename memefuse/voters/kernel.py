"""Kernel ridge regression on frozen features. It suits dense embeddings better than trees do, and its leave-one-out
scores come in closed form, so every training row also serves to calibrate it."""

from __future__ import annotations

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
CHUNK = 4096


def kernel(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.exp(GAMMA * (a @ b.T - 1))


def exact(gram: np.ndarray, y: np.ndarray, penalty: float) -> tuple[np.ndarray, np.ndarray]:
    """A coefficient for each row, and each row's prediction had it been left out."""
    from scipy.linalg import cholesky, lapack

    factor = cholesky(gram + penalty * np.eye(len(gram), dtype=gram.dtype), lower=True, check_finite=False)
    inverse = lapack.get_lapack_funcs("trtri", [factor])(factor, lower=True)[0]
    coefficients = inverse.T @ (inverse @ y.astype(gram.dtype))
    return coefficients, y - coefficients / np.square(inverse).sum(0)[:, None]


def nystroem(x: np.ndarray, landmarks: np.ndarray, y: np.ndarray, penalty: float) -> tuple[np.ndarray, np.ndarray]:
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
    return basis @ weights, held_out


class Kernel(Voter[KernelParams]):
    Params = KernelParams

    def _blocks(self, samples: Samples) -> dict[str, np.ndarray]:
        features = sorted(samples.features.items())
        return {name: x for name, x in features if name.partition(":")[0] in self.params.modalities()}

    def _joined(self, samples: Samples, image_share: float) -> np.ndarray:
        """Rows whose dot product is the weighted mean of every encoder's cosine."""
        blocks = self._blocks(samples)
        is_image = np.array([name.startswith("image") for name in blocks])
        shares = np.where(is_image, image_share / max(is_image.sum(), 1), (1 - image_share) / max((~is_image).sum(), 1))
        scales = np.sqrt(shares / shares.sum()).astype(np.float32)
        parts = (centred(x, self.saved[f"centre.{name}"]) for name, x in blocks.items())
        return np.hstack([scale * part for scale, part in zip(scales, parts, strict=True)])

    def _choose(self, samples: Samples, y: np.ndarray) -> tuple[float, float]:
        """The image's share and the penalty with the least leave-one-out error, one after the other."""

        def error(share: float, penalties: tuple[float, ...]) -> list[float]:
            x = self._joined(samples, share)
            gram = kernel(x, x)
            return [float(np.square(exact(gram, y, penalty)[1] - y).mean()) for penalty in penalties]

        least, penalty = min(zip(error(IMAGE_SHARES[0], PENALTIES), PENALTIES, strict=True))
        others = IMAGE_SHARES[1:] if self.params.reads == "both" else ()
        return min([(least, IMAGE_SHARES[0]), *((error(s, (penalty,))[0], s) for s in others)])[1], penalty

    def fit(self, data: Training) -> None:
        self.saved = {f"centre.{name}": centre_of(x) for name, x in self._blocks(data.samples).items()}
        known = ~np.isnan(data.targets)
        prior = (np.nansum(data.targets, 0) + 0.5) / (known.sum(0) + 1)
        y = data.targets - prior
        chosen = np.sort(np.random.default_rng(self.context.seed).permutation(len(y))[: self.params.landmarks])
        share, penalty = self._choose(data.samples[chosen], y[chosen, self.task.main])
        x = self._joined(data.samples, share)

        coefficients, held_out = np.zeros((len(chosen), y.shape[1])), np.full(y.shape, np.nan)
        for rows in np.unique(known.T, axis=0):  # the subtypes may be known for fewer rows than the main label
            columns = (known.T == rows).all(1)
            cells = np.ix_(rows, columns)
            if len(chosen) < len(y):
                coefficients[:, columns], held_out[cells] = nystroem(x[rows], x[chosen], y[cells], penalty)
            elif rows.any():
                coefficients[cells], held_out[cells] = exact(kernel(x[rows], x[rows]), y[cells], penalty)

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
            x = self._joined(samples[start : start + CHUNK], share)
            logits.append(kernel(x, self.saved["landmarks"]) @ self.saved["coefficients"])
        return self._probabilities(np.concatenate(logits))

    def save(self, folder: Path) -> None:
        save_file(self.saved, folder / "kernel.safetensors")

    def load(self, folder: Path) -> None:
        self.saved = load_file(folder / "kernel.safetensors")


VOTER = Kernel
