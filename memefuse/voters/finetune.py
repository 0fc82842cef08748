"""The fine-tuned voter that bert, uniter and clip specialise."""

from __future__ import annotations

import math
from abc import abstractmethod
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from memefuse.encoders.device import Device, by_length
from memefuse.parallel import progress
from memefuse.params.voters import BertParams, ClipVoterParams, TrainingParams, UniterParams
from memefuse.samples import Samples
from memefuse.voters.base import Training, Voter
from memefuse.voters.checkpoint import Checkpoint
from memefuse.voters.loop import optimise
from memefuse.voters.team import rank

P = TypeVar("P", bound=BertParams | UniterParams | ClipVoterParams)
MOST_EPOCHS = 10  # that min_steps can ask for


def shuffled_batches(lengths: np.ndarray, params: TrainingParams, random: np.random.Generator) -> list[np.ndarray]:
    """One epoch. Rows are sorted by length within pools of a few batches, which removes most of the padding."""
    order, batches = random.permutation(len(lengths)), []
    for pool in np.split(order, range(16 * params.batch_size, len(order), 16 * params.batch_size)):
        pool, start = pool[np.argsort(lengths[pool], kind="stable")], 0
        for end in range(1, len(pool) + 1):
            if params.batch_tokens is None:
                full = end - start >= params.batch_size
            else:
                full = end < len(pool) and (end - start + 1) * lengths[pool[end]] > params.batch_tokens
            if full or end == len(pool):
                batches.append(pool[start:end])
                start = end
    return [batches[i] for i in random.permutation(len(batches))]


def classification_loss(logits: Tensor, targets: np.ndarray, exclusive: bool) -> Tensor:
    """Cross-entropy, leaving out unknown subtypes. A sigmoid is the paper's softmax over two classes."""
    y = torch.as_tensor(targets, dtype=torch.float32, device=logits.device)
    if exclusive:
        return F.cross_entropy(logits.float(), y)
    return F.binary_cross_entropy_with_logits(logits.float(), y.nan_to_num(), weight=(~y.isnan()).float())


def classifier(width: int, targets: np.ndarray | None, columns: int, exclusive: bool) -> nn.Linear:
    """Starts at the training prior, so that the first steps are not spent on learning it."""
    layer = nn.Linear(width, columns)
    if targets is not None:
        prior = (np.nansum(targets, 0) + 0.5) / (np.sum(~np.isnan(targets), 0) + 1)
        layer.bias.data = torch.tensor(np.log(prior if exclusive else prior / (1 - prior)), dtype=torch.float32)
    return layer


class Finetuned(Voter[P]):
    """A network in two parts: `lower`, frozen and run once for each row, and `upper`, trained."""

    network: nn.Module  # with a `classifier`, and its pretrained part under `pretrained`

    @cached_property
    def device(self) -> Device:
        return Device.choose(self.runtime)

    @abstractmethod
    def start(self, data: Training) -> None:
        """Build `network` from the pretrained weights."""

    @abstractmethod
    def lower(self, samples: Samples) -> list[Any]:
        """Each row's input to `upper`. Its `len` is its number of tokens."""

    @abstractmethod
    def upper(self, rows: list[Any], width: int) -> Tensor:
        """The classifier's input, for rows padded to `width` tokens."""

    def view(self, samples: Samples, name: str) -> Samples:
        return samples.view(name)

    def further_loss(self, hidden: Tensor) -> Tensor | float:
        return 0.0

    def fit(self, data: Training) -> None:
        torch.manual_seed(self.context.seed)
        random, settings = np.random.default_rng(self.context.seed), self.params.training
        self.start(data)
        self.network.to(self.device.place).eval()
        names = self.params.usable(list(self.params.augment))
        versions = [self.lower(data.samples), *(self.lower(self.view(data.samples, name)) for name in names)]
        dev = self.lower(data.dev)
        lengths = np.array([len(row) for row in versions[0]])
        epochs = [shuffled_batches(lengths, settings, random)]
        count = max(settings.epochs, min(MOST_EPOCHS, math.ceil(settings.min_steps / len(epochs[0]))))
        epochs += [shuffled_batches(lengths, settings, random) for _ in range(count - 1)]
        losses: list[float] = []

        def loss_of(batch: np.ndarray) -> Tensor:
            # Half of the rows come as they are, and the rest as one of their views.
            draw = np.random.default_rng([self.context.seed, len(self.curves), *batch])
            chosen = draw.integers(0, len(names) or 1, len(batch)) + 1
            chosen *= (draw.random(len(batch)) < 0.5) & bool(names)
            own = np.arange(len(batch))[rank() :: self.runtime.processes]
            share, own = len(own) / len(batch), own if len(own) else np.zeros(1, int)
            rows = [versions[chosen[place]][batch[place]] for place in own]
            with self.device.autocast():
                hidden = self.upper(rows, max(map(len, rows))).float()
            loss = classification_loss(self._logits(hidden), data.targets[batch[own]], self.task.exclusive)
            losses.append(loss.item())
            return share * (loss + self.further_loss(hidden))

        def after_epoch(step: int) -> float | None:
            point = {"step": step, "train_loss": float(np.mean(losses))}
            losses.clear()
            if dev:
                logits = self._logits(self._hidden(dev))
                point["dev_loss"] = classification_loss(logits, data.dev_targets, self.task.exclusive).item()
            self.curves.append(point)
            return point.get("dev_loss")

        checkpoint = Checkpoint(self.checkpoint, self.device.place, curves=self.curves, losses=losses)
        shared = self.runtime.processes > 1
        optimise(self.network, epochs, loss_of, after_epoch, settings, type(self).__name__, checkpoint, shared)

    def settled(self) -> P:
        losses = [point["dev_loss"] for point in self.curves if "dev_loss" in point]
        if not losses or self.params.training.patience is None:
            return self.params
        training = self.params.training.model_copy(update={"epochs": int(np.argmin(losses)) + 1, "min_steps": 0})
        return self.params.model_copy(update={"training": training})  # type: ignore[return-value]

    def _logits(self, hidden: Tensor) -> Tensor:
        return self.network.get_submodule("classifier")(hidden)

    @torch.no_grad()
    def _hidden(self, rows: list[Any]) -> Tensor:
        batches = by_length([len(row) for row in rows])
        with self.device.autocast():
            parts = [self.upper([rows[i] for i in batch], width).float() for width, batch in batches]
        return torch.cat(parts)[np.argsort([i for _, batch in batches for i in batch])]

    def hidden(self, samples: Samples) -> Tensor:
        """What the classifier sees of each row."""
        parts = []
        with progress(f"{type(self).__name__} predicts", len(samples)) as bar:
            for start in range(0, len(samples), 512):
                parts.append(self._hidden(self.lower(samples[start : start + 512])))
                bar.update(len(parts[-1]))
        return torch.cat(parts)

    @torch.no_grad()
    def predict(self, samples: Samples) -> np.ndarray:
        logits = self._logits(self.hidden(samples))
        return (logits.softmax(1) if self.task.exclusive else logits.sigmoid()).cpu().numpy()
