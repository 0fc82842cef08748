"""The state of a training loop on disk, so that an interrupted one goes on where it was."""

from __future__ import annotations

import os
import time
from pathlib import Path
from typing import Any

import torch

from memefuse.voters.team import rank

SECONDS = 60.0  # between checkpoints, or twenty times as long as the last took to write


class Checkpoint:
    """`carried` names the lists and dicts that the loop's caller changes from step to step."""

    def __init__(self, path: Path | None, device: torch.device, **carried: list | dict) -> None:
        self.path, self.device, self.carried = path, device, carried
        self.next = time.monotonic() + SECONDS

    def due(self) -> bool:
        return self.path is not None and not rank() and time.monotonic() >= self.next

    def save(self, state: dict[str, Any]) -> None:
        assert self.path
        start, draft = time.monotonic(), self.path.with_suffix(".partial")
        random = [torch.get_rng_state(), *[generator.get_rng_state(self.device) for generator in self._generators()]]
        draft.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            torch.save(state | {"carried": self.carried, "random": random}, file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.path)
        self.next = time.monotonic() + max(SECONDS, 20 * (time.monotonic() - start))

    def restore(self) -> dict[str, Any]:
        """What `save` last got, or nothing. The random generators and `carried` are put back as they were."""
        if self.path is None or not self.path.exists():
            return {}
        state = torch.load(self.path, self.device, weights_only=True)
        own, *others = (random.cpu() for random in state["random"])
        torch.set_rng_state(own)
        for generator, random in zip(self._generators(), others, strict=False):  # the device may have changed
            generator.set_rng_state(random, self.device)
        for name, held in self.carried.items():
            held.clear()
            (held.extend if isinstance(held, list) else held.update)(state["carried"][name])
        return state

    def _generators(self) -> list[Any]:
        return [] if self.device.type == "cpu" else [torch.get_device_module(self.device)]
