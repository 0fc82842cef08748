"""Running memefuse as a user does, for its time and its memory."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memefuse.cache import cache_folder

MEMEFUSE = str(Path(sys.executable).with_name("memefuse"))


def measured(folder: Path, *arguments: object) -> dict[str, float]:
    """Seconds, and the peak memory of the largest process."""
    start = time.perf_counter()
    process = subprocess.Popen([MEMEFUSE, *map(str, arguments)], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"memefuse {arguments[0]} failed in {folder}")
    return {"seconds": time.perf_counter() - start, "GB": usage.ru_maxrss / 1e6}


@contextmanager
def cold(parent: Path | None = None) -> Iterator[Path]:
    """A scratch folder, with a cache that holds the downloaded models and nothing else."""
    before = cache_folder()
    (before / "models").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent) as scratch:
        os.environ["MEMEFUSE_CACHE"] = scratch
        (Path(scratch) / "models").symlink_to((before / "models").resolve())
        try:
            yield Path(scratch)
        finally:
            os.environ["MEMEFUSE_CACHE"] = str(before)
