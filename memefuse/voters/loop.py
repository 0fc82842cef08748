"""The one fine-tuning loop."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from memefuse.errors import InputError
from memefuse.parallel import progress
from memefuse.params.voters import TrainingParams
from memefuse.voters.checkpoint import Checkpoint
from memefuse.voters.team import add_up

B = TypeVar("B")


def optimise(
    network: nn.Module,
    epochs: Sequence[Sequence[B]],
    loss_of: Callable[[B], Tensor],
    after_epoch: Callable[[int], float | None],
    params: TrainingParams,
    title: str,
    checkpoint: Checkpoint,
    shared: bool = False,
) -> None:
    """AdamW with warm-up over the batches of `epochs`. If `shared`, the loss is the sum of every process's.

    `after_epoch` gets the number of steps so far. If it returns a loss and `patience` is set, the best epoch is kept.
    """
    trained = {name: p for name, p in network.named_parameters() if p.requires_grad}
    optimiser = _adamw(trained, params)
    steps = [(batch, place == len(batches)) for batches in epochs for place, batch in enumerate(batches, 1)]
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: rate_factor(step, len(steps), params))
    parts: dict[str, Any] = {"optimiser": optimiser, "schedule": schedule}
    best: dict[str, Any] = {"loss": math.inf, "weights": {}, "waited": 0}
    if saved := checkpoint.restore():
        network.load_state_dict(saved["weights"], strict=False)
        for name, part in parts.items():
            part.load_state_dict(saved[name])
        best, saved = saved["best"], {}
        print(f"{title}: resuming from step {schedule.last_epoch} of {len(steps)}")
    with progress(title, len(steps) - schedule.last_epoch, "steps") as bar:
        for batch, ends_epoch in steps[schedule.last_epoch :]:
            if checkpoint.due():
                checkpoint.save({"weights": trained, "best": best} | {k: v.state_dict() for k, v in parts.items()})
            network.train()
            try:
                (loss := loss_of(batch)).backward()
            except torch.OutOfMemoryError as error:  # a smaller batch would change the result, so the user chooses
                raise InputError(f"{title}: the GPU is out of memory; lower training.batch_size") from error
            if not loss.isfinite():
                raise InputError(f"{title}: the loss is no longer finite; lower its learning_rate")
            if shared:
                add_up(trained.values())
            if params.clip_norm:
                nn.utils.clip_grad_norm_(trained.values(), params.clip_norm, foreach=True)
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
            bar.update()
            if not ends_epoch:
                continue
            network.eval()
            dev_loss = after_epoch(schedule.last_epoch)
            if dev_loss is None or params.patience is None:
                continue
            best["waited"] += 1
            if dev_loss < best["loss"]:
                best = {"loss": dev_loss, "weights": {k: p.detach().clone() for k, p in trained.items()}, "waited": 0}
            elif best["waited"] >= params.patience:
                break
    network.load_state_dict(best["weights"], strict=False)


def _adamw(trained: dict[str, nn.Parameter], params: TrainingParams) -> torch.optim.AdamW:
    """Parameters under `pretrained` take `learning_rate`, and the others `new_learning_rate`."""
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for name, p in trained.items():
        rate = params.learning_rate if name.startswith("pretrained.") else params.new_learning_rate
        groups.setdefault((rate or params.learning_rate, params.weight_decay * (p.ndim > 1)), []).append(p)
    return torch.optim.AdamW(
        [{"params": members, "lr": rate, "weight_decay": decay} for (rate, decay), members in groups.items()],
        betas=(params.adam_betas[0], params.adam_betas[1]),
        eps=params.adam_epsilon,
        fused=True,
    )


def rate_factor(step: int, total: int, params: TrainingParams) -> float:
    warmup = round(params.warmup_fraction * total)
    if step < warmup:
        return (step + 1) / warmup
    return (total - step) / max(total - warmup, 1) if params.decay == "linear" else 1.0
