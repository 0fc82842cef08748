"""Fine-tuning in several processes, one for each device, through Accelerate."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from memefuse.errors import InputError
from memefuse.parallel import cores
from memefuse.params.sections import RuntimeParams

if TYPE_CHECKING:
    from torch import Tensor

MEETING = "MEMEFUSE_TEAM"  # set for the helpers: the file through which the processes find each other


def rank() -> int:
    """0 for the process that DVC started, which alone writes the results."""
    return int(os.environ["RANK"]) if MEETING in os.environ else 0


@contextmanager
def team(runtime: RuntimeParams) -> Iterator[RuntimeParams]:
    """Starts this script again for each further process, and gives each its own device and its share of the cores."""
    if runtime.processes == 1:
        yield runtime
        return
    import torch
    from accelerate import PartialState

    size, gpus = runtime.processes, 0 if runtime.device == "cpu" else torch.cuda.device_count()
    if 0 < gpus < size:
        raise InputError(f"runtime.processes: {size} is more than this machine's {gpus} GPUs")
    with tempfile.TemporaryDirectory() as scratch:
        meeting, own = os.environ.get(MEETING, (Path(scratch) / "meeting").as_uri()), rank()
        shared = {"WORLD_SIZE": str(size), "LOCAL_WORLD_SIZE": str(size), "MASTER_ADDR": "127.0.0.1"}
        places = [shared | {"RANK": str(n), "LOCAL_RANK": str(n)} for n in range(size)]
        helpers = [
            subprocess.Popen([sys.executable, *sys.argv], env=os.environ | place | {MEETING: meeting})
            for place in ([] if own else places[1:])
        ]
        os.environ.update(places[own])
        state = PartialState(cpu=not gpus, init_method=meeting, rank=own, world_size=size)
        workers = max(1, (runtime.workers or cores()) // size)
        yield runtime.model_copy(update={"device": f"cuda:{own}" if gpus else "cpu", "workers": workers})
        state.wait_for_everyone()
        state.destroy_process_group()
        for helper in helpers:
            helper.wait()


def add_up(weights: Iterable[Tensor]) -> None:
    """Replace each gradient by its sum over the processes."""
    import torch
    from accelerate.utils import reduce

    for weight in weights:
        weight.grad = reduce(torch.zeros_like(weight) if weight.grad is None else weight.grad, "sum")
