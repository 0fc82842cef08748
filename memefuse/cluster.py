"""Running the batch functions of `embed`, `ocr` and `predict` on a Ray cluster."""

from __future__ import annotations

import logging
import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from memefuse.errors import InputError
from memefuse.params.sections import RuntimeParams

T = TypeVar("T")
R = TypeVar("R")
CHUNK = 128  # rows that a worker takes at a time


def spread(
    start: Callable[[RuntimeParams], Callable[[T], R]], chunks: Iterable[T], runtime: RuntimeParams
) -> Iterator[R]:
    """`map`, in order, on the workers of `runtime.cluster`. Each calls `start` once, for the function to apply.

    The workers open images and models by path, so they must see the same files as this process.
    """
    ray = _connect(str(runtime.cluster))
    items, folder = [{"chunk": pickle.dumps(chunk)} for chunk in chunks], Path.cwd()
    if not items:
        return
    resources, cpus = ray.cluster_resources(), runtime.workers or 1
    gpus = 0 if runtime.device == "cpu" else int(resources.get("GPU", 0))
    if cpus > resources.get("CPU", 0):
        raise InputError(f"runtime.workers: the cluster at {runtime.cluster} has fewer than {cpus} cores")
    if gpus and not runtime.workers:
        cpus = max(1, int(resources["CPU"]) // gpus)
    local = RuntimeParams(device="cuda" if gpus else "cpu", workers=cpus)

    class Worker:
        def __init__(self) -> None:
            os.chdir(folder)
            self.work = start(local)

        def __call__(self, item: dict[str, bytes]) -> dict[str, bytes]:
            try:
                return {"result": pickle.dumps(self.work(pickle.loads(item["chunk"])))}
            except InputError as error:  # Ray would bury it in a traceback
                return {"result": pickle.dumps(error)}

    pool = ray.data.ActorPoolStrategy(size=min(len(items), gpus or int(resources["CPU"]) // cpus))
    results = ray.data.from_items(items, override_num_blocks=len(items)).map(
        Worker, compute=pool, num_cpus=cpus, num_gpus=min(gpus, 1)
    )
    for item in results.iter_rows():
        if isinstance(result := pickle.loads(item["result"]), InputError):
            raise result
        yield result


def _connect(address: str) -> Any:
    try:
        import ray.data
    except ImportError as error:
        raise InputError("a cluster needs Ray: install memefuse with its `ray` extra") from error
    try:
        ray.init(address, include_dashboard=False, logging_level="error", ignore_reinit_error=True)
    except (ConnectionError, ValueError) as error:
        raise InputError(f"there is no Ray cluster at {address}: {error}") from error
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    context = ray.data.DataContext.get_current()
    context.execution_options.preserve_order, context.enable_progress_bars = True, False
    return ray
