"""UNITER's architecture on transformers' BERT: the text, then the picture's regions, in one stream (section 2.2)."""

from __future__ import annotations

import os
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from memefuse.errors import InputError
from memefuse.params.voters import UniterParams
from memefuse.samples import Samples
from memefuse.voters.base import Training, centre_of, centred
from memefuse.voters.bert import BertFamily
from memefuse.voters.networks import NEW_LAYERS

DETECTOR_WIDTH = 2048


class RegionEmbeddings(nn.Module):
    """LN(LN(linear(feature)) + LN(linear(box)) + token type), under the official checkpoint's names."""

    centre: Tensor

    def __init__(self, features: int, width: int, dropout: float) -> None:
        super().__init__()
        self.img_linear, self.pos_linear = nn.Linear(features, width), nn.Linear(7, width)
        self.img_layer_norm, self.pos_layer_norm, self.LayerNorm = (nn.LayerNorm(width, 1e-12) for _ in range(3))
        self.dropout = nn.Dropout(dropout)
        self.register_buffer("centre", torch.zeros(features))

    def forward(self, features: Tensor, boxes: Tensor, token_type: Tensor) -> Tensor:
        """`boxes` is (x1, y1, x2, y2, w, h), as fractions of the picture."""
        place = self.pos_layer_norm(self.pos_linear(torch.cat([boxes, boxes[:, 4:5] * boxes[:, 5:]], 1)).float())
        content = self.img_layer_norm(self.img_linear(features).float())
        return self.dropout(self.LayerNorm(content + place + token_type))


def grid_boxes(grid: int) -> np.ndarray:
    """The whole picture, then each cell, row by row."""
    cells = [(x, y, x + 1, y + 1, 1, 1) for y in range(grid) for x in range(grid)]
    return np.array([(0, 0, grid, grid, grid, grid), *cells], np.float32) / grid


@dataclass(frozen=True)
class Row:
    text: Any
    features: np.ndarray  # (regions, width); no regions where there is no picture
    boxes: np.ndarray

    def __len__(self) -> int:
        return len(self.text) + len(self.boxes)


class Uniter(BertFamily[UniterParams]):
    Params = UniterParams
    region_width = DETECTOR_WIDTH

    def build(self, source: Path, targets: np.ndarray | None) -> None:
        super().build(source, targets)
        self.regions = RegionEmbeddings(self.region_width, self.bert.config.hidden_size, self.params.training.dropout)
        self.network.add_module("regions", self.regions)
        # UNITER's own lower layers were trained with regions. BERT's were not, so there the regions join above them.
        if self.params.checkpoint and self.run_once is not None:
            self.run_once = 0
            self.regions.requires_grad_(False)

    def start(self, data: Training) -> None:
        features = data.samples.features if self.params.features() else {}
        if features:
            self.region_width = features["image"].shape[1] + features["regions"].shape[2]
        super().start(data)
        if features:
            cells = features["regions"][:2000].astype(np.float32).mean(1)
            self.regions.centre = torch.from_numpy(np.concatenate([centre_of(features["image"]), centre_of(cells)]))
        if self.params.checkpoint:
            self._load_official(Path(self.params.checkpoint))

    def _load_official(self, path: Path) -> None:
        try:
            saved = torch.load(path, map_location="cpu", weights_only=True)
            self.bert.load_state_dict({key: saved[f"uniter.{key}"] for key in self.bert.state_dict()})
            keys = [key for key, _ in self.regions.named_parameters()]
            self.regions.load_state_dict({key: saved[f"uniter.img_embeddings.{key}"] for key in keys}, strict=False)
        except (OSError, KeyError, RuntimeError, pickle.UnpicklingError) as error:
            cause = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
            raise InputError(
                f"uniter.checkpoint: {path} is no UNITER of {self.params.model}'s size ({cause})"
            ) from error

    def load(self, folder: Path) -> None:
        self.region_width = len(load_file(folder / NEW_LAYERS)["regions.centre"])
        super().load(folder)

    def lower(self, samples: Samples) -> list[Row]:
        texts = self.lower_texts(samples.texts.tolist() if self.params.reads != "image" else [""] * len(samples))
        none = (np.zeros((0, self.region_width), np.float16), np.zeros((0, 6), np.float32))
        pictured = samples.has("image") & (self.params.reads != "text")
        read = self._detected if self.params.regions else self._gridded
        return [Row(text, *(read(samples, row) if pictured[row] else none)) for row, text in enumerate(texts)]

    def _gridded(self, samples: Samples, row: int) -> tuple[np.ndarray, np.ndarray]:
        """CLIP's embedding as the whole picture's region, then the cells; each kind has its own part of the vector."""
        whole, cells = samples.features["image"][row], samples.features["regions"][row].astype(np.float32)
        centre, split = self.regions.centre.cpu().numpy(), len(whole)
        features = np.zeros((1 + len(cells), self.region_width), np.float16)
        features[0, :split] = centred(whole, centre[:split]) * split**0.5
        features[1:, split:] = centred(cells, centre[split:]) * split**0.5
        return features, grid_boxes(round(len(cells) ** 0.5))

    def _detected(self, samples: Samples, row: int) -> tuple[np.ndarray, np.ndarray]:
        image = samples.images[row]
        if not isinstance(image, str | os.PathLike):
            raise InputError("uniter.regions: detector features are found by file name, so pass images as paths")
        path = Path(str(self.params.regions)) / f"{Path(image).stem}.npz"
        try:
            with np.load(path) as saved:
                features = saved["features"].reshape(-1, DETECTOR_WIDTH)
                return features.astype(np.float16), saved["norm_bb"].reshape(len(features), 6).astype(np.float32)
        except (OSError, KeyError, ValueError) as error:
            raise InputError(f"{path} must hold `features` (n, 2048) and `norm_bb` (n, 6): {error}") from error

    def upper(self, rows: list[Row], width: int) -> Tensor:
        features, boxes = (
            torch.from_numpy(np.concatenate(parts)).to(self.device.place, torch.float32)
            for parts in ([row.features for row in rows], [row.boxes for row in rows])
        )
        token_type = self.bert.embeddings.token_type_embeddings.weight[-1]
        regions = self.regions(features, boxes, token_type).split([len(row.boxes) for row in rows])
        texts = self.text_states([row.text for row in rows])
        return self.pooled([torch.cat(pair) for pair in zip(texts, regions, strict=True)], width)


VOTER = Uniter
