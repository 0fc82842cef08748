"""Where the train stage's voters come from: with a checkpoint each, and in as many processes as `runtime` asks."""

from __future__ import annotations

import hashlib
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from memefuse.params.sections import RuntimeParams
from memefuse.pipeline.files import CHECKPOINTS, CONTENT_HASH, INPUTS, LABELS, OWN_VOTERS, TASK, VOTERS
from memefuse.task import Task
from memefuse.voters import make_voter
from memefuse.voters.base import Voter
from memefuse.voters.team import rank, team


@contextmanager
def workshop(
    name: str, settings: dict, task: Task, runtime: RuntimeParams
) -> Iterator[tuple[Callable[[], Voter], Path]]:
    """Gives a maker of untrained voters, and the folder to save one in. A helper process ends with the block."""
    inputs = b"".join(path.read_bytes() for path in (INPUTS / f"{name}.json", CONTENT_HASH, LABELS, TASK))
    checkpoints, numbers = CHECKPOINTS / name / hashlib.sha256(inputs).hexdigest()[:32], count()
    for stale in set(checkpoints.parent.glob("*")) - {checkpoints}:
        shutil.rmtree(stale)
    divisible = name in ("bert", "uniter", "clip")
    runtime = runtime.model_copy(update={"processes": runtime.processes if divisible else 1, "cluster": None})

    with team(runtime) as own, tempfile.TemporaryDirectory() as scratch:

        def make() -> Voter:
            voter = make_voter(name, settings, task, own, OWN_VOTERS)
            voter.checkpoint = checkpoints / f"{next(numbers)}.pt"  # a rerun makes them in the same order
            return voter

        yield make, (Path(scratch) if rank() else VOTERS / name) / "model"
    if rank():
        sys.exit()
    shutil.rmtree(checkpoints.parent, ignore_errors=True)
