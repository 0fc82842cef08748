"""The heads, on any text and image features."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn

CORRECTION = 0.002  # of the layers' output after a warm start: at full strength, a few labels soon overrule it


class Branches(NamedTuple):
    text: Tensor  # Eq. 1
    image: Tensor  # Eq. 2
    concat: Tensor  # Eq. 4
    reliability: Tensor  # Eq. 7, over (text, image)
    score: Tensor  # Eq. 8, or Eq. 3 with equal weights

    def rows(self, rows: slice | Tensor) -> Branches:
        return Branches(*(branch[rows] for branch in self))


def weighted_fusion(text: Tensor, image: Tensor, reliability: Tensor) -> Tensor:
    """Eq. 8."""
    return torch.logaddexp(reliability[..., :1] + text, reliability[..., 1:] + image)


def trained_branches(out: Branches, strategy: str) -> dict[str, Tensor]:
    """Those that carry Eq. 5 and 6 under a row of Table 1. The answer is their mean."""
    names = {"score_fusion": ["score"], "feature_concat": ["concat"], "msc": ["score", "concat"]}
    return {name: getattr(out, name) for name in names.get(strategy, [strategy])}


def answer(out: Branches, strategy: str) -> Tensor:
    return torch.stack([*trained_branches(out, strategy).values()]).exp().mean(0)


class Head(nn.Module):
    """Two hidden layers, beside a fixed linear map that is zero unless a warm start sets it."""

    start: Tensor
    gain: Tensor

    def __init__(self, features: int, hidden: int, outputs: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(features, hidden), nn.ReLU(), nn.Dropout(dropout),
            nn.Linear(hidden, hidden), nn.ReLU(),
            nn.Linear(hidden, outputs),
        )  # fmt: skip
        self.register_buffer("start", torch.zeros(features + 1, outputs))
        self.register_buffer("gain", torch.ones(()))

    def start_from(self, weights: Tensor) -> None:
        """(features + 1, outputs), the last row being the bias. The layers then begin by adding nothing."""
        self.start.copy_(weights)
        self.gain.fill_(CORRECTION)
        for parameter in self.layers[-1].parameters():
            nn.init.zeros_(parameter)

    def forward(self, x: Tensor) -> Tensor:
        return (self.gain * self.layers(x) + x @ self.start[:-1]).float() + self.start[-1]


class Heads(nn.Module):
    def __init__(self, text: int, image: int, groups: int, classes: int, hidden: int, dropout: float, strategy: str):
        super().__init__()
        self.groups, self.classes = groups, classes
        widths = {"text": text, "image": image, "concat": text + image, "reliability": text + image}
        used = {"score_fusion": ["text", "image"], "feature_concat": ["concat"], "msc": list(widths)}
        self.heads = nn.ModuleDict(
            {
                name: Head(widths[name], hidden, groups * (2 if name == "reliability" else classes), dropout)
                for name in used.get(strategy, [strategy])
            }
        )

    def forward(self, text: Tensor, image: Tensor, present: Tensor) -> Branches:
        """`present` is (rows, 2): whether a row has its text and its image. A missing one gets no weight."""

        def logits(name: str, x: Tensor, size: int) -> Tensor:
            if name not in self.heads:  # not part of this strategy: uniform
                return torch.zeros(len(x), self.groups, size, device=x.device)
            return self.heads[name](x).unflatten(1, (self.groups, size))

        both = torch.cat([text, image], 1)
        p_t, p_v, p_c = (
            logits(name, x, self.classes).log_softmax(-1)
            for name, x in (("text", text), ("image", image), ("concat", both))
        )
        w = (logits("reliability", both, 2) - 30.0 * ~present[:, None]).log_softmax(-1)
        return Branches(p_t, p_v, p_c, w, weighted_fusion(p_t, p_v, w))
