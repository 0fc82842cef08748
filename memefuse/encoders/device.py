"""The one device and precision policy."""

from __future__ import annotations

import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import Tensor

from memefuse.errors import InputError
from memefuse.parallel import batched, cores, threaded
from memefuse.params.sections import RuntimeParams

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Device:
    place: torch.device
    dtype: torch.dtype  # of matrix products; weights under training stay in fp32
    workers: int

    @classmethod
    def choose(cls, runtime: RuntimeParams) -> Device:
        present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
        place = torch.device(next(k for k in present if present[k]) if runtime.device == "auto" else runtime.device)
        if not present[place.type]:
            raise InputError(f"runtime.device: this machine has no {place.type} device; set it to auto or cpu")
        if place.type == "cuda":
            native = torch.cuda.is_bf16_supported(including_emulation=False)
            torch.backends.cuda.enable_cudnn_sdp(False)  # it compiles for every new shape, and ours keep changing
        else:  # emulated bf16 is slower than fp32
            native = place.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
        if runtime.workers:
            torch.set_num_threads(runtime.workers)
        return cls(place, torch.bfloat16 if native else torch.float32, runtime.workers or cores())

    def put(self, tensor: Tensor) -> Tensor:
        """On the device. From pinned memory, the copy to a GPU leaves this thread free to queue the model."""
        cuda = self.place.type == "cuda"
        return (tensor.pin_memory() if cuda else tensor).to(self.place, non_blocking=cuda)

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.place.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16)

    def map(self, work: Callable[[T], R], batches: Sequence[T]) -> Iterator[R]:
        """Run inference on each batch, in order.

        Each thread takes a whole batch from decoding to result. On a processor that beats splitting every operator
        across cores, where decoding stalls the operators' barriers; on a GPU it overlaps decoding with the model.
        """
        threads = 1 if self.place.type == "mps" else min(self.workers, len(batches), 16)  # MPS is not thread-safe
        if threads <= 1:
            yield from map(torch.inference_mode()(work), batches)
            return

        def run(batch: T) -> R:
            torch.set_num_threads(self.workers // threads)
            with torch.inference_mode():
                return work(batch)

        before = torch.get_num_threads()
        try:
            yield from threaded(run, batches, threads)
        finally:
            torch.set_num_threads(before)


class Backoff:
    """Runs a model on a batch, in smaller parts from the first time that the device's memory runs out."""

    def __init__(self, device: Device) -> None:
        # A GPU runs one batch at a time anyway; taking turns keeps only that batch's states in its memory.
        self.turn = nullcontext() if device.place.type == "cpu" else threading.Lock()
        self.most = sys.maxsize

    def __call__(self, model: Callable[[Any], tuple[Tensor, ...]], batch: Any) -> tuple[Tensor, ...]:
        with self.turn:
            while True:
                size = min(self.most, len(batch))
                try:
                    parts = [model(batch[start : start + size]) for start in range(0, len(batch), size)]
                    return parts[0] if len(parts) == 1 else tuple(map(torch.cat, zip(*parts, strict=True)))
                except torch.OutOfMemoryError as error:
                    if size == 1:
                        raise InputError("runtime.device: the GPU has no memory left; free it, or use cpu") from error
                    self.most = size // 2


def by_length(lengths: Sequence[int], tokens: int = 1024, step: int = 4) -> list[tuple[int, list[int]]]:
    """Batches of about `tokens` tokens, as (padded length, row numbers).

    A text's padding depends on its own length alone, so it gets the same rounding, and the same answer, in any company.
    """
    groups: dict[int, list[int]] = defaultdict(list)
    for row, length in enumerate(lengths):
        groups[-(-length // step) * step].append(row)
    return [(width, rows) for width in sorted(groups) for rows in batched(groups[width], max(1, tokens // width))]
