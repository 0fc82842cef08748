"""Which unlabelled rows get a pseudo-label. Arguments are probabilities on the weak view; -1 means not selected."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional as F


def fixmatch(p: Tensor, tau: float | Tensor) -> Tensor:
    """Eq. 6's selection."""
    confidence, labels = p.max(-1)
    return torch.where(confidence >= tau, labels, -1)


def consistent_selection(p_s: Tensor, p_c: Tensor, eta: float) -> Tensor:
    """Eq. 13: the two strategies agree, and either reaches eta."""
    agree = p_s.argmax(-1) == p_c.argmax(-1)
    return torch.where(agree, torch.maximum(fixmatch(p_s, eta), fixmatch(p_c, eta)), -1)


class FreeMatch:
    """Thresholds that follow one branch's confidence, class by class (Wang et al. 2022)."""

    def __init__(self, groups: int, classes: int, momentum: float, device: torch.device) -> None:
        self.momentum = momentum
        self.t = torch.full((groups, 1), 1 / classes, device=device)  # running mean of the top confidence
        self.p = torch.full((groups, classes), 1 / classes, device=device)  # of the probabilities
        self.h = self.p.clone()  # of the histogram of predictions

    def thresholds(self) -> Tensor:
        return self.t * self.p / self.p.amax(-1, keepdim=True)

    def select(self, p: Tensor) -> Tensor:
        labels = p.argmax(-1)
        if len(p):
            self.t = self.t.lerp(p.amax(-1, keepdim=True).mean(0), 1 - self.momentum)
            self.p = self.p.lerp(p.mean(0), 1 - self.momentum)
            self.h = self.h.lerp(F.one_hot(labels, p.shape[-1]).float().mean(0), 1 - self.momentum)
        return fixmatch(p, self.thresholds().T.gather(0, labels))

    def fairness_loss(self, p_strong: Tensor, pseudo_labels: Tensor) -> Tensor:
        """Minus the cross-entropy between the running and the batch's class probabilities, each over its histogram."""
        selected = (pseudo_labels >= 0)[..., None]
        histogram = (F.one_hot(p_strong.argmax(-1), p_strong.shape[-1]) * selected).sum(0)
        running = F.normalize(self.p / self.h.clamp(min=1e-12), p=1, dim=-1)
        batch = F.normalize((p_strong * selected).sum(0) * (histogram > 0) / histogram.clamp(min=1), p=1, dim=-1)
        # A class that the batch never predicts has no ratio, and an empty batch none at all.
        return (running * batch.clamp(min=1e-12).log() * (histogram > 0)).sum(-1).mean()
