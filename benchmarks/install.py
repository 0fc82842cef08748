"""Installs a built wheel, then the git repository, each in a new environment, and runs the demo from it."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.clock import timed

CHECKOUT = Path(__file__).parents[1]


def demo(requirement: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory(suffix=" é 猫") as scratch:
        tools, project = Path(scratch) / "env/bin", Path(scratch) / "my memes"
        environment = os.environ | {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}", "PYTHONPATH": ""}

        def call(*command: object, folder: Path | str = scratch) -> None:
            subprocess.run(list(map(str, command)), cwd=folder, env=environment, stdout=subprocess.DEVNULL, check=True)

        call(sys.executable, "-m", "venv", "env")
        call(tools / "python", "-m", "pip", "install", "--quiet", "--no-compile", requirement)
        call(tools / "memefuse", "init", project)
        seconds, _ = timed(lambda: call(tools / "dvc", "repro", folder=project))
        metrics = json.loads((project / "reports/metrics.json").read_bytes())
        return {"demo, seconds": seconds, "test rows": metrics["test"]["rows"]}


def run() -> dict:
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", scratch, CHECKOUT], check=True)
        sources = {"wheel": str(next(Path(scratch).glob("*.whl"))), "git": f"git+{CHECKOUT.as_uri()}"}
        return {f"{name}: {key}": value for name, source in sources.items() for key, value in demo(source).items()}
