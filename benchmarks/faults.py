"""Disturbs cold runs of the demo, and counts those whose next run gives an undisturbed run's predictions."""

from __future__ import annotations

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from benchmarks.commands import cold, measured
from memefuse.project import init

KILLS, CHAIN = 20, 5
SMALL = {
    "demo.rows": 60,
    "voters": ["kernel", "bert"],
    "bert": {"model": "sentence-transformers/all-MiniLM-L6-v2", "frozen_layers": 5, "training": {"min_steps": 0}},
}


def started(folder: Path) -> subprocess.Popen:
    if not folder.exists():
        init(folder, changes=SMALL)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    return subprocess.Popen(
        ["dvc", "repro"], cwd=folder, env=environment, stdout=subprocess.DEVNULL, start_new_session=True
    )


def finished(folder: Path) -> bytes:
    measured(folder, "run")
    return (folder / "reports/predictions.csv").read_bytes()


def killed(folder: Path, seconds: float, whole: bool) -> bool:
    """Kills every process of the run, or DVC alone, which orphans the stage. False if the run ended first."""
    process = started(folder)
    with suppress(subprocess.TimeoutExpired):
        if process.wait(seconds):
            raise SystemExit(f"the run after a kill failed in {folder}")
        return False
    (os.killpg if whole else os.kill)(process.pid, signal.SIGKILL)
    process.wait()
    time.sleep(0.2)
    return True


def run(data: Path | None = None) -> dict:
    """Up to CHAIN kills hit one project, each at a random time after the restart."""
    with cold() as scratch:
        init(scratch / "project", changes=SMALL)
        seconds, expected = measured(scratch / "project", "run")["seconds"], finished(scratch / "project")
        needed = sum(path.stat().st_size for path in (scratch / "project").rglob("*"))
    draw, kills, same = random.Random(0), 0, []
    while kills < KILLS:
        with cold() as scratch:
            for _ in range(min(CHAIN, KILLS - kills)):
                kills += killed(scratch / "project", draw.uniform(0.5, seconds / 2), whole=kills % 2 == 0)
            same.append(finished(scratch / "project") == expected)
    result = {"kills": kills, "killed projects": len(same), "killed projects, the same": sum(same)}

    with cold() as scratch:
        statuses = [process.wait() for process in [started(scratch / name) for name in "ab"]]
        result["at once, the same of 2"] = sum(finished(scratch / n) == expected for n in "ab") * (not any(statuses))

    rooms, same = (200_000, 1_500_000, 5_000_000, needed // 10, needed // 2) if data else (), []
    for room in rooms:
        with cold(data) as scratch:
            init(scratch / "project", changes=SMALL)
            with (filler := scratch / "filler").open("wb") as file:
                os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(scratch).free - room)
            failed = started(scratch / "project").wait() != 0
            filler.unlink()
            same.append(failed and finished(scratch / "project") == expected)
    return result | {"full disks": len(same), "full disks, the same": sum(same)}
