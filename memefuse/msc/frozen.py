"""The heads' inputs from cached CLIP features."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional as F

from memefuse.cache import digest
from memefuse.encoders.embed import FeatureSources
from memefuse.msc.neighbours import BLEND, POOL, diffused, neighbour_mean
from memefuse.params.voters import MscParams
from memefuse.samples import Samples
from memefuse.voters.base import centre_of, centred, unit

Lookup = Callable[[np.ndarray, str], Tensor]  # (rows, view) to the text's features, then the image's
PROMPTS = ("{}", "a picture of {}", "an image about {}", "an example of {}", "a photo of {}", "a drawing of {}")
GAIN = 8.0  # length of a row's features; at 1, the layers' default initialisation barely passes them on


class FrozenInputs:
    def __init__(self, params: MscParams, device: torch.device) -> None:
        self.params, self.place = params, device
        self.names = params.modalities()[::-1]  # text first
        self.pretrained = nn.ModuleDict()

    def fit(self, pool: Samples, unlabelled: bool) -> None:
        """`pool` is the labelled rows, then any unlabelled ones that are in use."""
        self.saved = {f"{name}.centre": centre_of(pool.features[name]) for name in self.names}
        self.places: dict[str, int] = {}
        if self.params.neighbours and unlabelled:
            kept = pool[:: 1 + len(pool) // POOL]
            x = self._joined(kept.features)
            self.saved |= {"pool": x.numpy(), "diffused": diffused(x, self.params.neighbours).numpy()}
            self.places = {name: place for place, name in enumerate(kept.ids)}

    def width(self, name: str) -> int:
        return len(self.saved.get(f"{name}.centre", ()))

    def _joined(self, features: dict[str, np.ndarray]) -> Tensor:
        parts = [centred(features[name], self.saved[f"{name}.centre"]) for name in self.names]
        return F.normalize(torch.from_numpy(np.hstack(parts)))

    def bind(self, samples: Samples, views: list[str]) -> Lookup:
        x = self._joined(samples.features)
        context = torch.zeros_like(x)
        if "pool" in self.saved and len(x):
            own = torch.tensor([self.places.get(name, -1) for name in samples.ids])
            pool, values = torch.from_numpy(self.saved["pool"]), torch.from_numpy(self.saved["diffused"])
            context = BLEND * neighbour_mean(x, pool, values, self.params.neighbours, own)
        versions = {"": x} | {view: self._joined(samples.view(view).features) for view in views}
        versions = {view: (GAIN * F.normalize(x + context)).to(self.place) for view, x in versions.items()}
        return lambda rows, view: versions[view][rows]

    def zero_shot(self, classes: tuple[str, ...], sources: FeatureSources) -> Tensor:
        """(features, classes): CLIP's embeddings of the class names, against each modality that CLIP encoded."""
        prompts = [prompt.format(name.replace("_", " ")) for name in classes for prompt in PROMPTS]
        clip = sources.main["image"]
        read = clip.cached("text", [digest(prompt) for prompt in prompts], prompts, "class names")
        names = unit(read(slice(None))["embedding"]).reshape(len(classes), len(PROMPTS), -1).mean(1)
        names = unit(names - names.mean(0)).T
        blank = np.zeros((self.width("text"), len(classes)), np.float32)
        return torch.from_numpy(np.vstack([names if sources.main[name] is clip else blank for name in self.names]))

    def save(self, folder: Path) -> None:
        save_file(self.saved, folder / "inputs.safetensors")

    def load(self, folder: Path) -> None:
        self.saved, self.places = load_file(folder / "inputs.safetensors"), {}
