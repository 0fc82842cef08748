"""The heads' inputs from BERT and ViT, trained end to end as in the paper."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from memefuse.augment.images import altered
from memefuse.augment.texts import text_view
from memefuse.encoders.device import Device
from memefuse.encoders.hub import HubEncoder, load_transformer
from memefuse.encoders.weights import modalities, model_folder
from memefuse.errors import InputError
from memefuse.msc.frozen import Lookup
from memefuse.params.sections import RuntimeParams
from memefuse.params.voters import Context, MscParams
from memefuse.samples import Samples
from memefuse.voters.networks import save_transformer


class TunedInputs:
    def __init__(self, params: MscParams, device: Device, context: Context, runtime: RuntimeParams) -> None:
        self.params, self.device, self.context, self.runtime = params, device, context, runtime
        self.names = params.modalities()[::-1]  # text first

    def fit(self, pool: Samples, unlabelled: bool) -> None:
        self._open({name: model_folder(getattr(self.params, f"{name}_model")) for name in self.names})

    def _open(self, folders: dict[str, Path]) -> None:
        for name, folder in folders.items():
            if modalities(folder) != (name,):
                raise InputError(f"msc.{name}_model: name a transformers model of {name}s, as owner/model")
        self.encoders = {name: HubEncoder(folder, self.device, "squash") for name, folder in folders.items()}
        self.pretrained = nn.ModuleDict({name: load_transformer(folder) for name, folder in folders.items()})
        if "text" in self.encoders:
            self.encoders["text"].tokenizer.enable_truncation(self.params.max_text_length)

    def width(self, name: str) -> int:
        return self.pretrained[name].config.hidden_size if name in self.pretrained else 0  # type: ignore[union-attr,return-value]

    def bind(self, samples: Samples, views: list[str]) -> Lookup:
        assert self.context.augmentation
        texts = {"": samples.texts.tolist()}
        for view in views if "text" in self.names else ():
            texts[view] = text_view(texts[""], view, self.context.augmentation, self.runtime)

        def text(rows: np.ndarray, view: str) -> Tensor:
            encoder = self.encoders["text"]
            tokens = encoder.tokenize([texts[view][row] for row in rows])
            return encoder.token_states(self.pretrained["text"], tokens, max(map(len, tokens)))[0][:, 0]

        def image(rows: np.ndarray, view: str) -> Tensor:
            pictures = samples.images[rows].tolist()
            if view:  # drawn anew at every step
                pictures = [altered(picture, view, str(torch.randint(2**62, ()).item())) for picture in pictures]
            pixels = self.encoders["image"].pixels(pictures).permute(0, 3, 1, 2)
            return self.pretrained["image"](pixels).last_hidden_state[:, 0]

        def lookup(rows: np.ndarray, view: str) -> Tensor:
            if not len(rows):
                return torch.zeros(0, sum(map(self.width, self.names)), device=self.device.place)
            with self.device.autocast():
                return torch.cat([{"text": text, "image": image}[name](rows, view).float() for name in self.names], 1)

        return lookup

    def save(self, folder: Path) -> None:
        for name, encoder in self.encoders.items():
            save_transformer(self.pretrained[name], encoder.folder, folder / name)

    def load(self, folder: Path) -> None:
        self._open({name: folder / name for name in self.names})
