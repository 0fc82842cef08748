"""The frame around every stage script."""

from __future__ import annotations

import json
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memefuse.errors import InputError

if TYPE_CHECKING:
    from memefuse.params.sections import RuntimeParams

PLAN = Path("features/plan")


@contextmanager
def stage() -> Iterator[None]:
    """Turns a user's mistake into one line, and ends the stage when DVC dies."""
    threading.Thread(target=_end_with_parent, args=(os.getppid(),), daemon=True).start()
    try:
        yield
    except InputError as error:
        sys.exit(f"error: {error}")


def _end_with_parent(parent: int) -> None:
    """An orphaned stage would overwrite the next run's outputs."""
    while os.getppid() == parent:
        time.sleep(0.1)
    os._exit(1)


def planned(consumer: str) -> Any:
    """A stage's settings as `plan` fixed them. params.yaml itself may be edited while a stage runs."""
    return read_json(PLAN / f"{consumer}.json")


def runtime() -> RuntimeParams:
    """No stage depends on this file, so the device and the worker count rerun nothing."""
    from memefuse.params.sections import RuntimeParams

    return RuntimeParams(**planned("runtime"))


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def write_json(value: object, path: Path) -> None:
    text = json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False)
    fresh(path).write_text(text + "\n", encoding="utf-8")


def fresh(path: Path) -> Path:
    """DVC deletes a stage's outputs and does not make their folders."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
