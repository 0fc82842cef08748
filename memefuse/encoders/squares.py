"""Pictures as the square arrays of bytes that encoders take."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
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
    decode: Callable[[list], np.ndarray], pictures: Any, batches: list[list[int]], workers: int
) -> Iterator[np.ndarray]:
    """`decode` of each batch of row numbers, in order, from worker processes.

    A spawned worker would run the stage's script again. Arrays, unlike tensors, come back through a pipe, so a
    container's small /dev/shm does no harm.
    """
    options: dict[str, Any] = {"num_workers": min(workers, 16), "multiprocessing_context": "fork"}
    yield from DataLoader(pictures, batch_sampler=batches, collate_fn=decode, generator=torch.Generator(), **options)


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
