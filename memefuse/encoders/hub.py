"""A transformers model as an encoder: of pictures (ViT, DINOv2) or of sentences (Sentence-BERT)."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from memefuse.encoders.base import Encoder, open_tokenizer, padded
from memefuse.encoders.device import Device
from memefuse.encoders.weights import modalities


def load_transformer(folder: Path) -> Any:
    """In fp32, since half-precision weights give NaN under Adam. Only safetensors are read, and no code."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False, local_files_only=True)
    fused = transformers.MODEL_MAPPING[type(config)]._supports_sdpa
    return transformers.AutoModel.from_pretrained(
        folder,
        dtype=torch.float32,
        use_safetensors=True,
        trust_remote_code=False,
        local_files_only=True,
        attn_implementation="sdpa" if fused else "eager",  # a config could otherwise name a kernel to download and run
    )


class HubEncoder(Encoder):
    def __init__(self, folder: Path, device: Device, geometry: str) -> None:
        super().__init__(folder, device, geometry)
        if modalities(folder) == ("text",):
            self.tokenizer = open_tokenizer(folder, 128)
        else:
            saved = json.loads((folder / "preprocessor_config.json").read_bytes())
            size = saved.get("crop_size") or saved["size"]
            self.side = size if isinstance(size, int) else size["height"]
            self.mean, self.std = saved["image_mean"], saved["image_std"]

    @cached_property
    def model(self) -> Any:
        return load_transformer(self.folder).to(self.device.place, self.device.dtype)

    def image_batch(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        tokens = self.model(pixels.permute(0, 3, 1, 2).to(self.device.dtype)).last_hidden_state
        across = self.side // self.model.config.patch_size
        return tokens[:, 0], tokens[:, -(across**2) :].mT.unflatten(2, (across, across))

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        return [encoding.ids for encoding in self.tokenizer.encode_batch_fast(list(texts))]

    def token_states(self, model: Any, tokens: list[list[int]], width: int) -> tuple[Tensor, Tensor]:
        """The last layer's output, (batch, width, features), and which of its positions hold a token."""
        ids = padded(tokens, width, model.config.pad_token_id or 0).to(self.device.place)
        mask = padded([[1] * len(row) for row in tokens], width).to(self.device.place)
        return model(ids, attention_mask=mask).last_hidden_state, mask

    def text_batch(self, tokens: list[list[int]], width: int) -> Tensor:
        states, mask = self.token_states(self.model, tokens, width)
        return (states.float() * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
