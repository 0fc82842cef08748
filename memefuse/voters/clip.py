"""CLIP fine-tuned with PBR's head (section 2.3.1), and its domain adaptation (section 4.2.3)."""

from __future__ import annotations

import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional as F

from memefuse.augment.images import altered
from memefuse.encoders.base import padded
from memefuse.encoders.clip import ClipEncoder
from memefuse.encoders.device import by_length
from memefuse.encoders.weights import CLIP_CONFIG, CLIP_WEIGHTS, TOKENIZER, model_folder
from memefuse.errors import InputError
from memefuse.parallel import batched, progress
from memefuse.params.voters import ClipVoterParams
from memefuse.samples import Samples, objects
from memefuse.voters.base import Training
from memefuse.voters.finetune import Finetuned, classifier
from memefuse.voters.networks import load_new_layers, save_new_layers, stacked

HIDDEN = 256
TARGET_ROWS = 5000  # of the target domain; a sample of that size describes it well enough


def domain_losses(source: Tensor, target: Tensor, discriminator: nn.Linear) -> tuple[Tensor, Tensor]:
    """L_dm, which trains only the domain classifier, and L_conf, which trains only the features to confuse it."""
    features = torch.cat([source, target])
    domain = (torch.arange(len(features), device=features.device) >= len(source)).long()
    classification = F.cross_entropy(discriminator(features.detach()), domain)
    logits = F.linear(features, discriminator.weight.detach(), discriminator.bias.detach())
    return classification, -logits.log_softmax(1).mean()


def mean_gap(source: Tensor, target: Tensor) -> Tensor | float:
    """The squared distance between the domains' means, in variances: what a linear domain classifier feeds on.

    The distance that two batches show by chance is taken off; penalising it would flatten the classes too.
    """
    if min(len(source), len(target)) < 2:
        return 0.0
    spreads = source.var(0).sum(), target.var(0).sum()
    chance = spreads[0] / len(source) + spreads[1] / len(target)
    return ((source.mean(0) - target.mean(0)).square().sum() - chance) / (sum(spreads) + 1e-6)


@dataclass(frozen=True)
class Row:
    image: Any  # states above the frozen layers, or the picture where none is frozen
    text: Any  # likewise, or token ids
    present: tuple[bool, bool]

    def __len__(self) -> int:
        return 1 if self.text is None else len(self.text)


class Clip(Finetuned[ClipVoterParams]):
    Params = ClipVoterParams
    target: list[Row]

    def build(self, source: Path, targets: np.ndarray | None) -> None:
        assert self.context.encoder
        self.encoder = ClipEncoder(source, self.device, self.context.encoder.geometry)
        if not self.encoder.standard:
            raise InputError("clip.model: the clip voter fine-tunes CLIP's own ViT architecture, such as ViT-B-32")
        self.clip, frozen = self.encoder.open_clip_model(), self.params.frozen_layers
        towers = {"image": self.clip.visual.transformer.resblocks, "text": self.clip.transformer.resblocks}
        self.frozen = {name: min(frozen or 0, len(blocks) - 1) for name, blocks in towers.items()}
        self.trained = {name: blocks[self.frozen[name] :] for name, blocks in towers.items()}
        if frozen is not None:
            self.clip.requires_grad_(False)
            for module in (*self.trained.values(), self.clip.visual.ln_post, self.clip.ln_final):
                module.requires_grad_(True)
        names, width = self.params.modalities(), self.encoder.config["embed_dim"]
        self.project = nn.ModuleDict({name: nn.Linear(width, HIDDEN) for name in names})
        self.ffn = nn.Sequential(
            nn.Dropout(self.params.training.dropout), nn.Linear(HIDDEN * len(names), HIDDEN), nn.Tanh()
        )
        self.discriminator = nn.Linear(HIDDEN, 2)
        head = classifier(HIDDEN, targets, len(self.task.columns), self.task.exclusive)
        parts = {"project": self.project, "ffn": self.ffn, "discriminator": self.discriminator, "classifier": head}
        self.network = nn.ModuleDict({"pretrained": self.clip, **parts})

    def start(self, data: Training) -> None:
        assert self.context.encoder
        self.build(model_folder(self.context.encoder.model), data.targets)
        if self.params.domain_adaptation and not len(data.target_domain):
            raise InputError("clip.voter.domain_adaptation: there are no test or unlabelled rows to adapt to")
        sample = data.target_domain[:: 1 + len(data.target_domain) // TARGET_ROWS]
        self.target = self.lower(sample) if self.params.domain_adaptation else []

    def view(self, samples: Samples, name: str) -> Samples:
        if name == "back_translation":
            return samples.view(name)
        pictures = [altered(image, name, key) for image, key in zip(samples.images, samples.ids, strict=True)]
        return replace(samples, images=objects(pictures))

    def lower(self, samples: Samples) -> list[Row]:
        reads, frozen = self.params.modalities(), self.params.frozen_layers is not None
        images = samples.images.tolist()
        texts: list[Any] = self.encoder.tokenize(samples.texts.tolist()) if "text" in reads else [None] * len(samples)

        def image_states(pictures: list[Any]) -> Tensor:
            return self.encoder.image_tower.states(self.encoder.pixels(pictures), self.frozen["image"]).half().cpu()

        if frozen and "image" in reads:
            batches, images = list(batched(images, 16)), []
            with progress("frozen layers", len(samples)) as bar:
                for states in self.device.map(image_states, batches):
                    images.extend(states)
                    bar.update(len(states))
        for width, rows in by_length([len(row) for row in texts]) if frozen and "text" in reads else ():
            tokens = padded([texts[row] for row in rows], min(width, self.encoder.context)).to(self.device.place)
            for row, state in zip(
                rows, self.encoder.text_tower.states(tokens, self.frozen["text"]).half().cpu(), strict=True
            ):
                texts[row] = state[: len(texts[row])]
        present = zip(samples.has("image"), samples.has("text"), strict=True)
        return [Row(*row) for row in zip(images, texts, present, strict=True)]

    def _embed(self, name: str, rows: list[Row], width: int) -> Tensor:
        inputs = [getattr(row, name) for row in rows]
        if self.params.frozen_layers is None:
            if name == "image":
                return self.clip.encode_image(self.encoder.pixels(inputs).permute(0, 3, 1, 2))
            return self.clip.encode_text(self.encoder.full_length(inputs))
        width = len(inputs[0]) if name == "image" else min(width, self.encoder.context)
        x = stacked(inputs, width)[0].to(self.device.place, torch.float32)
        for block in self.trained[name]:
            x = block(x, attn_mask=None if name == "image" else self.clip.attn_mask[:width, :width])
        if name == "image":
            return self.clip.visual.ln_post(x[:, 0]) @ self.clip.visual.proj
        return self.clip.ln_final(x[range(len(x)), [len(row) - 1 for row in inputs]]) @ self.clip.text_projection

    def upper(self, rows: list[Row], width: int) -> Tensor:
        present = torch.tensor(np.array([row.present for row in rows]), device=self.device.place)
        parts = [
            project(10 * F.normalize(self._embed(name, rows, width).float())) * present[:, [int(name == "text")]]
            for name, project in self.project.items()
        ]
        return self.ffn(torch.cat(parts, 1))

    def further_loss(self, hidden: Tensor) -> Tensor | float:
        if not self.target:
            return 0.0
        rows = [self.target[row] for row in torch.randint(len(self.target), (len(hidden),))]
        with self.device.autocast():
            target = self.upper(rows, max(map(len, rows))).float()
        classification, confusion = domain_losses(hidden, target, self.discriminator)
        gap = mean_gap(hidden, target) if self.params.match_means else 0.0
        return classification + self.params.domain_adaptation * (confusion + gap)

    def save(self, folder: Path) -> None:
        save_new_layers(self.network, folder)
        save_file({key: w.half().contiguous() for key, w in self.clip.state_dict().items()}, folder / CLIP_WEIGHTS)
        for file in (CLIP_CONFIG, TOKENIZER):
            shutil.copyfile(self.encoder.folder / file, folder / file)

    def load(self, folder: Path) -> None:
        self.build(folder, None)
        load_new_layers(self.network, folder)
        self.network.to(self.device.place).eval()


VOTER = Clip
