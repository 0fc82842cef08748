"""Any open_clip model as an encoder."""

from __future__ import annotations

import html
import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import ftfy
import torch
from safetensors.torch import load_file
from torch import Tensor

from memefuse.encoders.base import Encoder, open_tokenizer, padded
from memefuse.encoders.device import Device
from memefuse.encoders.towers import ImageTower, TextTower, is_standard
from memefuse.encoders.weights import CLIP_CONFIG, CLIP_WEIGHTS
from memefuse.errors import InputError


class ClipEncoder(Encoder):
    def __init__(self, folder: Path, device: Device, geometry: str) -> None:
        super().__init__(folder, device, geometry)
        saved = json.loads((folder / CLIP_CONFIG).read_bytes())
        self.config = saved["model_cfg"]
        if "hf_model_name" in self.config["text_cfg"]:  # building one reaches the hub, and may fetch code
            raise InputError("clip.model: text towers from transformers are not supported; try ViT-B-16-SigLIP2")
        self.mean, self.std = saved["preprocess_cfg"]["mean"], saved["preprocess_cfg"]["std"]
        self.side = self.config["vision_cfg"]["image_size"]
        self.context = self.config["text_cfg"].get("context_length", 77)
        self.tokenizer = open_tokenizer(folder, self.context)
        self.standard = is_standard(self.config)

    def open_clip_model(self) -> Any:
        """The model as open_clip builds it, in fp32: for fine-tuning, and for what `towers` does not cover."""
        import open_clip

        config = dict(self.config)
        custom = config.pop("custom_text", False)
        model = (open_clip.CustomTextCLIP if custom else open_clip.CLIP)(**config)
        open_clip.load_checkpoint(model, str(self.folder / CLIP_WEIGHTS))
        return model.eval()

    @cached_property
    def model(self) -> Any:
        return self.open_clip_model().to(self.device.place, self.device.dtype)

    @cached_property
    def image_tower(self) -> ImageTower:
        return ImageTower(load_file(self.folder / CLIP_WEIGHTS), self.config, self.device)

    @cached_property
    def text_tower(self) -> TextTower:
        return TextTower(load_file(self.folder / CLIP_WEIGHTS), self.config, self.device)

    def image_batch(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        if self.standard:
            return self.image_tower(pixels)
        image = pixels.permute(0, 3, 1, 2).to(self.device.dtype)
        out = self.model.visual.forward_intermediates(image, indices=[-2])
        return out["image_features"], out["image_intermediates"][0]

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        cleaned = [" ".join(html.unescape(html.unescape(ftfy.fix_text(text))).split()).lower() for text in texts]
        if self.config["text_cfg"].get("tokenizer_kwargs", {}).get("clean") == "canonicalize":
            from open_clip.tokenizer import canonicalize_text

            cleaned = [canonicalize_text(text) for text in cleaned]
        return [encoding.ids for encoding in self.tokenizer.encode_batch_fast(cleaned)]

    def text_batch(self, tokens: list[list[int]], width: int) -> Tensor:
        if self.standard:
            return self.text_tower(padded(tokens, min(width, self.context)).to(self.device.place))
        return self.model.encode_text(self.full_length(tokens))

    def full_length(self, tokens: list[list[int]]) -> torch.Tensor:
        """Padded as in pretraining, which a tower that is not causal, such as SigLIP's, depends on."""
        pad = self.tokenizer.token_to_id("<pad>") if "hf_tokenizer_name" in self.config["text_cfg"] else 0
        return padded(tokens, self.context, pad or 0).to(self.device.place)
