"""Blends each row with its neighbours among the training rows, labelled or not. Not in the paper.

Near neighbours mostly share their class, so the blend lets a few labels speak for whole clusters.
"""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional as F

POOL = 20_000  # rows that are kept to search in
HOPS = 3
BLEND = 0.4  # weight of the neighbours beside the row itself; more pulls rows unlike the training ones towards them


def neighbour_mean(x: Tensor, pool: Tensor, values: Tensor, k: int, own: Tensor | None = None) -> Tensor:
    """The mean of `values` over each row's k nearest in `pool`, by cubed cosine, without its `own` place."""
    means = []
    own = torch.full((len(x),), -1) if own is None else own
    for rows, places in zip(x.split(2048), own.split(2048), strict=True):
        similarity = (rows @ pool.T).masked_fill_(places[:, None] == torch.arange(len(pool)), -1)
        nearest = similarity.topk(min(k, len(pool) - 1))
        weights = F.normalize(nearest.values.clamp(min=1e-3) ** 3, p=1)
        means.append(F.embedding_bag(nearest.indices, values, per_sample_weights=weights, mode="sum"))
    return torch.cat(means)


def diffused(pool: Tensor, k: int) -> Tensor:
    """The pool after all but the last hop."""
    values = pool
    for _ in range(HOPS - 1):
        values = (pool + neighbour_mean(pool, pool, values, k, torch.arange(len(pool)))) / 2
    return values
