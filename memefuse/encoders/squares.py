"""Pictures as the square arrays of bytes that encoders take."""

from __future__ import annotations

import math
import mmap
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.utils.data import DataLoader

from memefuse.samples import Picture, open_picture


def squares(pictures: Sequence[Picture | None], side: int, geometry: str) -> np.ndarray:
    """(batch, side, side, 3). A missing picture is plain grey."""
    batch = np.full((len(pictures), side, side, 3), 128, np.uint8)
    for row, picture in enumerate(pictures):
        if picture is not None:
            batch[row] = _square(picture, side, geometry).numpy()
    return batch


def forked(
    pictures: Sequence[Picture | None], side: int, geometry: str, size: int, workers: int
) -> Iterator[np.ndarray]:
    """`squares` of each `size` pictures, in order, from worker processes. Each array lasts until the next is taken.

    A spawned worker would run the stage's script again. The pixels come back in a ring of anonymous shared memory: a
    pipe cannot keep up, and a container's /dev/shm is often too small.
    """
    workers, ahead = min(workers, 16), 2
    shape = (workers * ahead + 1, size, side, side, 3)
    ring = np.frombuffer(mmap.mmap(-1, math.prod(shape)), np.uint8).reshape(shape)

    def fill(number: int) -> tuple[int, int]:
        batch, slot = squares(pictures[number * size : (number + 1) * size], side, geometry), number % len(ring)
        ring[slot, : len(batch)] = batch
        return slot, len(batch)

    numbers: Any = range(math.ceil(len(pictures) / size))
    options: dict[str, Any] = {"collate_fn": fill, "num_workers": workers, "multiprocessing_context": "fork"}
    for slot, rows in DataLoader(numbers, None, prefetch_factor=ahead, generator=torch.Generator(), **options):
        yield ring[slot, :rows]


def _square(picture: Picture, side: int, geometry: str) -> Tensor:
    # Decoding straight down to the input size would alias small lettering; twice that size does not.
    pixels = torch.from_numpy(np.array(open_picture(picture, at_least=2 * side)))
    if geometry == "crop":
        kept = min(pixels.shape[:2])
        top, left = ((length - kept) // 2 for length in pixels.shape[:2])
        pixels = pixels[top : top + kept, left : left + kept].contiguous()
    # Pillow's bicubic filter, which torch runs on bytes in a third of the time.
    resized = F.interpolate(pixels[None].permute(0, 3, 1, 2), (side, side), mode="bicubic", antialias=True)
    return resized[0].permute(1, 2, 0)
