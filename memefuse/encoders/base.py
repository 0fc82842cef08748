"""What all encoders share: batching, pixels and tokens."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional as F

from memefuse.encoders.device import Backoff, Device, by_length
from memefuse.encoders.squares import forked, squares
from memefuse.encoders.weights import TOKENIZER, is_clip
from memefuse.parallel import batched
from memefuse.samples import Picture

Encoded = tuple[list[int], dict[str, np.ndarray]]
MANY = 2048  # pictures, from which processes decode them for a GPU; threads would wait for the interpreter


def open_tokenizer(folder: Path, max_length: int) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
    tokenizer.no_padding()
    tokenizer.enable_truncation(max_length)
    return tokenizer


def padded(rows: Sequence[Sequence[int]], width: int, fill: int = 0) -> Tensor:
    return torch.tensor([[*row, *[fill] * (width - len(row))] for row in rows])


class Encoder:
    """A frozen model. Subclasses set the attributes and write `image_batch`, `tokenize` and `text_batch`."""

    side: int = 0  # of the square input, in pixels; 0 for a model that reads no pictures
    mean: Sequence[float]
    std: Sequence[float]

    def __init__(self, folder: Path, device: Device, geometry: str) -> None:
        self.folder, self.device, self.geometry = folder, device, geometry

    def image_batch(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, side, side, 3) to the embeddings and a map of patch tokens, (batch, width, rows, columns)."""
        raise NotImplementedError

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        raise NotImplementedError

    def text_batch(self, tokens: list[list[int]], width: int) -> Tensor:
        raise NotImplementedError

    def pixels(self, pictures: Sequence[Picture | None]) -> Tensor:
        """Normalised, as (batch, side, side, 3)."""
        return self._normalised(squares(pictures, self.side, self.geometry))

    def _normalised(self, raw: np.ndarray) -> Tensor:
        mean, std = (torch.tensor(v, device=self.device.place).repeat(self.side) * 255 for v in (self.mean, self.std))
        return self.device.put(torch.from_numpy(raw)).flatten(2).float().sub_(mean).div_(std).unflatten(2, (-1, 3))

    def encode_images(self, pictures: Sequence[Picture | None], grid: int) -> Iterator[Encoded]:
        """Batch by batch: row numbers, with `embedding` and `regions`, the latter (batch, grid * grid, width)."""
        fitted, cuda = Backoff(self.device), self.device.place.type == "cuda"

        def model(raw: np.ndarray) -> tuple[Tensor, Tensor]:
            embeddings, tokens = self.image_batch(self._normalised(raw))
            tokens = F.layer_norm(tokens.float().permute(0, 2, 3, 1), tokens.shape[1:2]).permute(0, 3, 1, 2)
            regions = F.adaptive_avg_pool2d(tokens if cuda else tokens.cpu(), grid)  # MPS pools only even shares
            return embeddings.float(), regions.flatten(2).mT.half().contiguous()

        def work(rows: list[int], raw: np.ndarray) -> Encoded:
            embeddings, regions = fitted(model, raw)
            return rows, {"embedding": embeddings.cpu().numpy(), "regions": regions.cpu().numpy()}

        size = 64 if cuda else 16
        batches, shape = list(batched(range(len(pictures)), size)), (self.side, self.geometry)
        if cuda and len(pictures) >= MANY and sys.platform == "linux":
            return map(torch.inference_mode()(work), batches, forked(pictures, *shape, size, self.device.workers))
        return self.device.map(lambda rows: work(rows, squares([pictures[row] for row in rows], *shape)), batches)

    def encode_texts(self, texts: Sequence[str]) -> Iterator[Encoded]:
        """Batch by batch, shortest texts first: row numbers, with `embedding`."""
        tokens, fitted = self.tokenize(texts), Backoff(self.device)

        def work(batch: tuple[int, list[int]]) -> Encoded:
            width, rows = batch
            (embeddings,) = fitted(lambda part: (self.text_batch(part, width),), [tokens[row] for row in rows])
            return rows, {"embedding": embeddings.float().cpu().numpy()}

        budget = 8192 if self.device.place.type == "cuda" else 1024
        return self.device.map(work, by_length([len(row) for row in tokens], budget))


def open_encoder(folder: Path, device: Device, geometry: str = "squash") -> Encoder:
    if is_clip(str(folder.absolute())):
        from memefuse.encoders.clip import ClipEncoder

        return ClipEncoder(folder, device, geometry)
    from memefuse.encoders.hub import HubEncoder

    return HubEncoder(folder, device, geometry)
