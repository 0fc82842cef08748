"""Feeding, saving and opening networks that keep their pretrained part under `pretrained`."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional as F

from memefuse.encoders.weights import HUB_FILES

NEW_LAYERS = "layers.safetensors"


def stacked(rows: list[Tensor], width: int) -> tuple[Tensor, Tensor]:
    """Sequences of (tokens, features) padded to `width`, and the attention mask that hides the padding."""
    x = nn.utils.rnn.pad_sequence(rows, batch_first=True)
    lengths = torch.tensor([len(row) for row in rows], device=x.device)
    mask = torch.arange(width, device=x.device) < lengths[:, None]
    return F.pad(x, (0, 0, 0, width - x.shape[1])), mask[:, None, None]


def save_transformer(model: Any, source: Path, folder: Path) -> None:
    """As a folder that opens like its source. Half precision halves the bundle; predictions come from this copy."""
    model.half().save_pretrained(folder)
    for file in HUB_FILES:
        if (source / file).exists() and not (folder / file).exists():
            shutil.copyfile(source / file, folder / file)


def save_new_layers(network: nn.Module, folder: Path) -> None:
    save_file(_new(network), folder / NEW_LAYERS)


def load_new_layers(network: nn.Module, folder: Path) -> None:
    saved = load_file(folder / NEW_LAYERS)
    network.load_state_dict({key: saved[key] for key in _new(network)}, strict=False)


def _new(network: nn.Module) -> dict[str, Tensor]:
    return {key: w.contiguous() for key, w in network.state_dict().items() if not key.startswith("pretrained.")}
