"""Timing, and the machine's own limit."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from memefuse.encoders.device import Device

T = TypeVar("T")


def timed(work: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def matrix_rate(device: "Device") -> float:
    """Floating-point operations a second in large matrix products, at the device's precision; the best of five."""
    import torch

    side = 2048 if device.place.type == "cpu" else 8192
    x = torch.randn(side, side).to(device.place, device.dtype)
    return 4 * 2 * side**3 / min(timed(lambda: [x @ x for _ in range(4)][-1][0, 0].item())[0] for _ in range(5))
