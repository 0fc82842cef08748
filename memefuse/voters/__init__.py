"""Every model is a voter: it trains, saves itself, and gives probabilities. Each file here defines one, as `VOTER`."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from memefuse.errors import InputError
from memefuse.params import BUILT_IN_VOTERS
from memefuse.params.voters import Context

if TYPE_CHECKING:
    from memefuse.params.sections import RuntimeParams
    from memefuse.task import Task
    from memefuse.voters.base import Voter


def make_voter(name: str, settings: dict, task: Task, runtime: RuntimeParams, folder: Path | None) -> Voter:
    """An untrained voter, from the `params` and `context` that `plan` wrote for it."""
    voter = voter_class(name, folder)
    return voter(voter.Params(**settings["params"]), task, Context(**settings["context"]), runtime)


def voter_class(name: str, folder: Path | None) -> type[Voter]:
    """A built-in voter, or the user's own from `folder`."""
    if name in BUILT_IN_VOTERS:
        return importlib.import_module(f"memefuse.voters.{name}").VOTER
    if folder is None:
        raise InputError(f"{name} is not a built-in voter: name the folder that holds {name}.py with --voters")
    file = folder / f"{name}.py"
    spec = importlib.util.spec_from_file_location(f"memefuse_voter_{name}", file)
    if not file.is_file() or not spec or not spec.loader:
        raise InputError(f"voters: there is no {name}; choose from {', '.join(BUILT_IN_VOTERS)}, or write {file}")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    if not hasattr(module, "VOTER"):
        raise InputError(f"{file} must end with `VOTER = YourClass`")
    return module.VOTER
