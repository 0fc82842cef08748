"""Inference for the standard CLIP architecture, straight from open_clip's weights.

It gives open_clip's answers without its seconds of imports, with weights laid out once for the processor, activations
fused into the products, and a last block that computes only the token that is read.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from memefuse.encoders.device import Device

QUICK_GELU = 1.702  # x * sigmoid(1.702 x) = silu(1.702 x) / 1.702, and both factors fold into the layers around it


def is_standard(config: Mapping[str, Any]) -> bool:
    """Whether open_clip's model config uses nothing beyond what this file implements."""
    return (
        set(config) <= {"embed_dim", "quick_gelu", "vision_cfg", "text_cfg"}
        and set(config["vision_cfg"]) <= {"image_size", "layers", "width", "patch_size", "head_width", "mlp_ratio"}
        and set(config["text_cfg"]) <= {"context_length", "vocab_size", "width", "heads", "layers"}
        and isinstance(config["vision_cfg"]["layers"], int)
    )


class Linear:
    def __init__(self, weight: Tensor, bias: Tensor | None, device: Device, activation: str = "none") -> None:
        self.weight = weight.to(device.place, device.dtype).contiguous()
        self.bias = None if bias is None else bias.to(device.place, device.dtype)
        self.activation = activation
        self.packed = device.place.type == "cpu" and torch.backends.cpu.get_cpu_capability().startswith("AVX")
        if self.packed:
            self.weight = torch.ops.mkldnn._reorder_linear_weight(self.weight, 1024)

    def __call__(self, x: Tensor) -> Tensor:
        x = x.to(self.weight.dtype)
        if self.packed:
            algorithm = "none" if self.activation == "gelu" else ""
            return torch.ops.mkldnn._linear_pointwise(x, self.weight, self.bias, self.activation, [], algorithm)
        x = F.linear(x, self.weight, self.bias)
        return F.gelu(x) if self.activation == "gelu" else F.silu(x) if self.activation == "swish" else x


class Norm:
    def __init__(self, weights: Mapping[str, Tensor], name: str, device: Device) -> None:
        self.weight, self.bias = (weights[f"{name}.{p}"].to(device.place, torch.float32) for p in ("weight", "bias"))

    def __call__(self, x: Tensor) -> Tensor:
        return F.layer_norm(x.float(), self.weight.shape, self.weight, self.bias)


class Block:
    def __init__(self, weights: Mapping[str, Tensor], name: str, heads: int, quick: bool, device: Device) -> None:
        def get(key: str, scale: float = 1.0) -> Tensor:
            return weights[f"{name}.{key}"] if scale == 1 else weights[f"{name}.{key}"].float().mul_(scale)

        scale, activation = (QUICK_GELU, "swish") if quick else (1.0, "gelu")
        self.heads = heads
        self.ln_1, self.ln_2 = Norm(weights, f"{name}.ln_1", device), Norm(weights, f"{name}.ln_2", device)
        self.qkv = Linear(get("attn.in_proj_weight"), get("attn.in_proj_bias"), device)
        self.out = Linear(get("attn.out_proj.weight"), get("attn.out_proj.bias"), device)
        self.up = Linear(get("mlp.c_fc.weight", scale), get("mlp.c_fc.bias", scale), device, activation)
        self.down = Linear(get("mlp.c_proj.weight", 1 / scale), get("mlp.c_proj.bias"), device)

    def __call__(self, x: Tensor, causal: bool, only: Tensor | None = None) -> Tensor:
        """(batch, tokens, width) to the same, or to (batch, width) at the positions `only`. The sums stay in fp32."""
        q, k, v = self.qkv(self.ln_1(x)).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=causal).transpose(1, 2).flatten(2)
        if only is not None:
            rows = torch.arange(len(x), device=x.device)
            x, mixed = x[rows, only], mixed[rows, only]
        x = x.add_(self.out(mixed))
        return x.add_(self.down(self.up(self.ln_2(x))))


class ImageTower:
    def __init__(self, weights: Mapping[str, Tensor], config: Mapping[str, Any], device: Device) -> None:
        vision, quick = config["vision_cfg"], config.get("quick_gelu", False)
        heads = vision["width"] // vision.get("head_width", 64)
        self.patch = vision["patch_size"]
        self.embed = Linear(weights["visual.conv1.weight"].permute(0, 2, 3, 1).flatten(1), None, device)
        self.start = weights["visual.positional_embedding"].to(device.place, torch.float32, copy=True)
        self.start[0] += weights["visual.class_embedding"].to(device.place)
        self.ln_pre, self.ln_post = Norm(weights, "visual.ln_pre", device), Norm(weights, "visual.ln_post", device)
        names = [f"visual.transformer.resblocks.{i}" for i in range(vision["layers"])]
        self.blocks = [Block(weights, name, heads, quick, device) for name in names]
        self.project = Linear(weights["visual.proj"].T, None, device)

    def states(self, pixels: Tensor, layers: int) -> Tensor:
        """(batch, side, side, 3) to the tokens after the first `layers` blocks."""
        n, across = len(pixels), pixels.shape[1] // self.patch
        patches = pixels.view(n, across, self.patch, across, self.patch * 3).transpose(2, 3).reshape(n, across**2, -1)
        x = self.start.repeat(n, 1, 1)
        x[:, 1:] += self.embed(patches)
        x = self.ln_pre(x)
        for block in self.blocks[:layers]:
            x = block(x, causal=False)
        return x

    def __call__(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """The embedding, and the patch tokens that enter the last block, channels first."""
        x, across = self.states(pixels, -1), pixels.shape[1] // self.patch
        pooled = self.blocks[-1](x, causal=False, only=x.new_zeros(len(x), dtype=torch.long))
        return self.project(self.ln_post(pooled)), x[:, 1:].mT.unflatten(2, (across, across))


class TextTower:
    def __init__(self, weights: Mapping[str, Tensor], config: Mapping[str, Any], device: Device) -> None:
        text, quick = config["text_cfg"], config.get("quick_gelu", False)
        self.words = weights["token_embedding.weight"].to(device.place)
        self.positions = weights["positional_embedding"].to(device.place, torch.float32)
        names = [f"transformer.resblocks.{i}" for i in range(text["layers"])]
        self.blocks = [Block(weights, name, text["heads"], quick, device) for name in names]
        self.ln_final = Norm(weights, "ln_final", device)
        self.project = Linear(weights["text_projection"].T, None, device)

    def states(self, tokens: Tensor, layers: int) -> Tensor:
        x = self.words[tokens] + self.positions[: tokens.shape[1]]
        for block in self.blocks[:layers]:
            x = block(x, causal=True)
        return x

    def __call__(self, tokens: Tensor) -> Tensor:
        """The tower is causal and is read at the end token, the highest id, so cutting the padding changes nothing."""
        x = self.states(tokens, -1)
        return self.project(self.ln_final(self.blocks[-1](x, causal=True, only=tokens.argmax(dim=1))))
