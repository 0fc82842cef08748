"""MSC as a voter: one model and one set of losses, on frozen features or with its encoders trained."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from memefuse.cache import digest
from memefuse.encoders.device import Device
from memefuse.encoders.embed import FeatureSources
from memefuse.msc.curves import Recorder
from memefuse.msc.frozen import GAIN, FrozenInputs
from memefuse.msc.model import Branches, Head, Heads, answer, trained_branches
from memefuse.msc.objective import Objective
from memefuse.msc.warm_start import warm_start
from memefuse.params.voters import MscParams
from memefuse.samples import Samples
from memefuse.voters.base import Training, Voter
from memefuse.voters.checkpoint import Checkpoint
from memefuse.voters.loop import optimise
from memefuse.voters.networks import load_new_layers, save_new_layers

if TYPE_CHECKING:
    from memefuse.msc.tuned import TunedInputs

Forward = Callable[..., Branches]  # of any number of (rows, view), joined
POINTS = 20  # on each curve, where the encoders are frozen; otherwise one for each pass over the unlabelled rows


class Msc(Voter[MscParams]):
    Params = MscParams

    @cached_property
    def device(self) -> Device:
        return Device.choose(self.runtime)

    @cached_property
    def inputs(self) -> FrozenInputs | TunedInputs:
        if self.params.encoders == "frozen":
            return FrozenInputs(self.params, self.device.place)
        from memefuse.msc.tuned import TunedInputs

        return TunedInputs(self.params, self.device, self.context, self.runtime)

    def budget(self, ids: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Each class keeps the rows whose seeded hashes are lowest, so a larger budget holds every smaller one."""
        size = self.params.labels_per_class
        if size is None:
            return super().budget(ids, targets)
        order = np.argsort([digest([self.context.seed, name]) for name in ids])
        members = np.c_[1 - targets[:, 0], targets[:, 0]] if self.task.kind == "binary" else targets
        kept = np.zeros(len(ids), bool)
        for name, member in zip(self.task.classes, members[order].T == 1, strict=True):
            kept[order[member][:size]] = True
            if member.sum() < size:
                print(f"msc: {name} has only {member.sum()} of the {size} labels asked for, and uses them all")
        if self.task.kind == "multilabel":  # the rows that no label applies to are a class too
            kept[order[~(members[order] == 1).any(1)][:size]] = True
        return kept

    def _labels(self, targets: np.ndarray) -> Tensor:
        if self.task.exclusive:
            targets = np.where(np.isnan(targets[:, :1]), np.nan, targets.argmax(1)[:, None])
        return torch.from_numpy(np.nan_to_num(targets, nan=-1)).long().to(self.device.place)

    def _build(self) -> None:
        columns, params = len(self.task.columns), self.params
        groups, classes = (1, columns) if self.task.exclusive else (columns, 2)
        text, image = self.inputs.width("text"), self.inputs.width("image")
        self.heads = Heads(text, image, groups, classes, params.hidden, params.training.dropout, params.strategy)
        self.network = nn.ModuleDict({"pretrained": self.inputs.pretrained, "heads": self.heads})
        self.network.to(self.device.place)

    def _bind(self, samples: Samples, views: list[str]) -> Forward:
        self.lookup = lookup = self.inputs.bind(samples, views)
        present = torch.from_numpy(np.c_[samples.has("text"), samples.has("image")]).to(self.device.place)

        def forward(*parts: tuple[np.ndarray, str]) -> Branches:
            x, split = torch.cat([lookup(*part) for part in parts]), self.inputs.width("text")
            return self.heads(x[:, :split], x[:, split:], present[np.concatenate([rows for rows, _ in parts])])

        return forward

    def fit(self, data: Training) -> None:
        params, n, batch_size = self.params, len(data.samples), self.params.training.batch_size
        torch.manual_seed(self.context.seed)
        random = np.random.default_rng(self.context.seed)
        unlabelled = len(data.unlabelled) if params.pseudo_labels != "none" else 0
        if params.pseudo_labels != "none" and not unlabelled:
            print("msc: there are no unlabelled rows, so it trains on the labels alone")
        pool = data.samples + data.unlabelled[:unlabelled]
        self.inputs.fit(pool, bool(unlabelled))
        self._build()
        dev = self._bind(data.dev, [])
        forward = self._bind(pool, params.view_names() if unlabelled else [])
        labels, hidden, dev_labels = map(self._labels, (data.targets, data.hidden_targets, data.dev_targets))
        if params.warm_start:
            self._warm_start(self.lookup(np.arange(len(pool)), "").cpu() / GAIN, labels.cpu())

        # The supervised baselines take as many steps as the methods that they are compared with.
        per_epoch = max(math.ceil(len(data.unlabelled) / batch_size), math.ceil(n / params.labelled_batch_size))
        steps = params.steps or max(params.training.epochs * per_epoch, params.training.min_steps)
        labelled_rows = _passes(n, steps, params.labelled_batch_size, random)
        unlabelled_rows = _passes(unlabelled, steps, batch_size, random)
        objective, recorder = Objective(params, steps), Recorder()

        def loss_of(step: int) -> Tensor:
            rows, others, draw = labelled_rows[step], unlabelled_rows[step], step % params.views
            parts, chosen, pseudo = [(rows, "")], {}, {}
            if unlabelled:
                with torch.no_grad():
                    self.network.eval()
                    weak = trained_branches(forward((n + others, f"weak{draw}")), params.strategy)
                    self.network.train()
                chosen = objective.select({name: log_p.exp() for name, log_p in weak.items()})
                # A row without any pseudo-label adds to no loss, so its strong view need not be encoded.
                used = (torch.cat([*chosen.values()], 1) >= 0).any(1)
                pseudo = {name: selected[used] for name, selected in chosen.items()}
                parts.append((n + others[used.cpu().numpy()], f"strong{draw}"))
            losses = objective.losses(forward(*parts), labels[rows], pseudo, len(others))
            recorder.step(losses, chosen, hidden[others])
            return torch.stack([*losses.values()]).sum()

        def record(step: int) -> None:
            if len(data.dev):
                recorder.dev(self._evaluate(dev, len(data.dev)), dev_labels, params.strategy)
            self.curves.append(recorder.point(step))

        stretch = math.ceil(steps / POINTS) if params.encoders == "frozen" else per_epoch
        stretches = [range(start, min(start + stretch, steps)) for start in range(0, steps, stretch)]
        checkpoint = Checkpoint(self.checkpoint, self.device.place, curves=self.curves, freematch=objective.freematch)
        optimise(self.network, stretches, loss_of, record, params.training, "MSC", checkpoint)

    def _warm_start(self, x: Tensor, labels: Tensor) -> None:
        assert isinstance(self.inputs, FrozenInputs) and self.context.encoder
        single_label, split, zero_shot = self.task.kind != "multilabel", self.inputs.width("text"), None
        if self.params.zero_shot and single_label:
            zero_shot = self.inputs.zero_shot(self.task.classes, FeatureSources(self.context.encoder, self.runtime))
        parts = {"text": slice(split), "image": slice(split, None), "concat": slice(None)}
        parts = {name: part for name, part in parts.items() if name in self.heads.heads}
        for name, weights in warm_start(x, labels, self.heads.classes, single_label, zero_shot, parts).items():
            weights[:-1] /= GAIN
            head = self.heads.heads[name]
            assert isinstance(head, Head)
            head.start_from(weights)

    @torch.no_grad()
    def _evaluate(self, forward: Forward, rows: int) -> Branches:
        self.network.eval()
        size = 1024 if self.params.encoders == "frozen" else 16
        parts = [forward((np.arange(start, min(start + size, rows)), "")) for start in range(0, rows, size)]
        return Branches(*map(torch.cat, zip(*parts, strict=True)))

    def explained(self, samples: Samples) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        out = self._evaluate(self._bind(samples, []), len(samples))
        p, w = answer(out, self.params.strategy).cpu().numpy(), out.reliability.exp().cpu().numpy()
        w = w.mean(1) if self.task.kind == "multilabel" else w[:, 0]
        notes = {"text_weight": w[:, 0], "image_weight": w[:, 1]} if self.params.strategy == "msc" else {}
        return p[:, 0] if self.task.exclusive else p[..., 1], notes

    def predict(self, samples: Samples) -> np.ndarray:
        return self.explained(samples)[0]

    def save(self, folder: Path) -> None:
        save_new_layers(self.network, folder)
        self.inputs.save(folder)

    def load(self, folder: Path) -> None:
        self.inputs.load(folder)
        self._build()
        load_new_layers(self.network, folder)


def _passes(rows: int, steps: int, size: int, random: np.random.Generator) -> np.ndarray:
    """(steps, size) row numbers, from one shuffled pass after another."""
    size = min(size, rows)
    order = [random.permutation(rows) for _ in range(math.ceil(steps * size / rows) if rows else 1)]
    return np.concatenate(order)[: steps * size].reshape(steps, size)


VOTER = Msc
