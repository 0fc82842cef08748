"""XGBoost on CLIP's features (PBR, section 2.3.2), with one classifier for the main label and one for each subtype."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import xgboost as xgb
from safetensors.numpy import load_file, save_file

from memefuse.parallel import cores, progress, threaded
from memefuse.params.voters import XGBoostParams
from memefuse.samples import Samples
from memefuse.voters.base import Training, Voter, centre_of, unit

if TYPE_CHECKING:
    from memefuse.voters.clip import Clip

PASSED_ON = {"learning_rate", "max_depth", "max_bin", "subsample", "colsample_bytree", "reg_alpha", "reg_lambda"}
BASIS_ROWS = 50_000  # a sample of that size fixes the centre and the axes well enough
CHUNK = 1024  # rows projected at once; all at once would take four times the features' memory
GPU_ROWS = 20_000  # below this, moving to a GPU costs more than it saves


class XGBoost(Voter[XGBoostParams]):
    Params = XGBoostParams

    @property
    def folds(self) -> int | None:
        # A tuned encoder has seen every fold's labels.
        return self.params.folds if self.params.encoder == "frozen" else None

    @cached_property
    def tuned(self) -> Clip:
        from memefuse.voters.clip import Clip

        assert self.context.tuning
        tuning = self.context.tuning.model_copy(update={"reads": self.params.reads})
        return Clip(tuning, self.task, self.context, self.runtime)

    def _embeddings(self, samples: Samples) -> dict[str, np.ndarray]:
        if self.params.encoder == "tuned":
            return {"tuned": self.tuned.hidden(samples).cpu().numpy()}
        return {name: samples.features[name] for name in self.params.modalities()}

    def _matrix(self, embeddings: dict[str, np.ndarray]) -> np.ndarray:
        """A missing embedding becomes the training mean: trees that never saw NaN would send it to an extreme."""

        def projected(name: str, x: np.ndarray) -> np.ndarray:
            x = np.nan_to_num(unit(x) - self.basis[f"{name}.centre"])
            # In float64, the result does not depend on how many rows are multiplied at once.
            return (x @ self.basis[f"{name}.axes"]).astype(np.float32) if self.params.components else x

        starts = range(0, max(map(len, embeddings.values())) or 1, CHUNK)
        return np.block([[projected(name, x[s : s + CHUNK]) for name, x in embeddings.items()] for s in starts])

    def fit(self, data: Training) -> None:
        if self.params.encoder == "tuned":
            self.tuned.checkpoint = self.checkpoint
            self.tuned.fit(data)
            self.tuned.clip.half().float()  # rounded as it is saved, so that the trees learn the bundle's features
        embeddings, self.basis = self._embeddings(data.samples), {}
        for name, x in embeddings.items():
            x = x[:: 1 + len(x) // BASIS_ROWS]
            centre = self.basis[f"{name}.centre"] = centre_of(x)
            if self.params.components:  # trees cut along axes, and CLIP's own axes mean nothing
                x = np.nan_to_num(unit(x) - centre).astype(float)
                self.basis[f"{name}.axes"] = np.linalg.eigh(x.T @ x)[1][:, ::-1][:, : self.params.components].copy()
        views = [self._embeddings(data.samples.view(name)) for name in self.params.cached_views()]
        x = np.vstack([self._matrix(version) for version in (embeddings, *views)])
        y = np.tile(data.targets, (1 + len(views), 1))
        labels = [y.argmax(1)] if self.task.exclusive else list(y.T)
        workers = self.runtime.workers or cores()
        together = min(workers, len(labels)) if len(x) < GPU_ROWS else 1
        self.boosters = []
        with progress("XGBoost", len(labels), "classifiers") as bar:
            for booster in threaded(lambda label: self._boost(x, label, workers // together), labels, together):
                self.boosters.append(booster)
                bar.update()

    def _boost(self, x: np.ndarray, label: np.ndarray, threads: int) -> xgb.Booster:
        settings = self.params.model_dump(include=PASSED_ON) | {"seed": self.context.seed, "nthread": threads}
        known = ~np.isnan(label)
        if self.task.exclusive:
            settings |= {"objective": "multi:softprob", "num_class": len(self.task.classes)}
        else:
            positive, negative = np.sum(label == 1) + 0.5, np.sum(label == 0) + 0.5
            weight = negative / positive if self.params.scale_pos_weight == "balanced" else self.params.scale_pos_weight
            prior = weight * positive / (weight * positive + negative)
            settings |= {"objective": "binary:logistic", "scale_pos_weight": weight, "base_score": prior}
        if len(x) >= GPU_ROWS and self.runtime.device != "cpu":
            from memefuse.encoders.device import Device

            place = Device.choose(self.runtime).place
            settings["device"] = str(place) if place.type == "cuda" else "cpu"
        weights = None if known.all() else known.astype(np.float32)
        matrix = xgb.QuantileDMatrix(
            x, np.nan_to_num(label), weight=weights, max_bin=self.params.max_bin, nthread=threads
        )
        return xgb.train(settings, matrix, self.params.n_estimators)

    def predict(self, samples: Samples) -> np.ndarray:
        x = self._matrix(self._embeddings(samples))
        return np.column_stack([booster.inplace_predict(x) for booster in self.boosters])

    def save(self, folder: Path) -> None:
        save_file(self.basis, folder / "basis.safetensors")
        for number, booster in enumerate(self.boosters):
            booster.save_model(folder / f"{number}.ubj")
        if self.params.encoder == "tuned":
            self.tuned.save(folder)

    def load(self, folder: Path) -> None:
        self.basis = load_file(folder / "basis.safetensors")
        count = 1 if self.task.exclusive else len(self.task.columns)
        # One thread: on macOS, XGBoost's OpenMP runtime can crash beside torch's.
        self.boosters = [xgb.Booster({"nthread": 1}, model_file=folder / f"{n}.ubj") for n in range(count)]
        if self.params.encoder == "tuned":
            self.tuned.load(folder)


VOTER = XGBoost
