"""Saving and opening networks whose `pretrained` part holds transformers models."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Any

from safetensors.torch import load_file, save_file
from torch import nn

from memefuse.encoders.weights import HUB_FILES

NEW_LAYERS = "layers.safetensors"


def save_transformer(model: Any, source: Path, folder: Path) -> None:
    """As a folder that opens like its source. Half precision halves the bundle; predictions come from this copy."""
    model.half().save_pretrained(folder)
    for file in HUB_FILES:
        if (source / file).exists() and not (folder / file).exists():
            shutil.copyfile(source / file, folder / file)


def save_new_layers(network: nn.Module, folder: Path) -> None:
    new = {key: w.contiguous() for key, w in network.state_dict().items() if not key.startswith("pretrained.")}
    save_file(new, folder / NEW_LAYERS)


def load_new_layers(network: nn.Module, folder: Path) -> None:
    pretrained = {key: w for key, w in network.state_dict().items() if key.startswith("pretrained.")}
    network.load_state_dict(pretrained | load_file(folder / NEW_LAYERS), assign=True)
