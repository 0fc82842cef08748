"""Making a project folder, and running DVC in one."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from memefuse.errors import InputError, warn
from memefuse.params.files import TEMPLATE, check_params, overlay, read_yaml, recipe, write_yaml
from memefuse.upgrade import ORIGIN, record_origin

IGNORED = ["/features/", "/models/", "/reports/", "/dvc_plots/", "__pycache__/"]


def assignments(settings: Sequence[str]) -> dict[str, object]:
    """KEY=VALUE pairs from the command line, each value read as YAML."""
    changes = {}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set {setting}: write it as KEY=VALUE, such as bert.training.epochs=2")
        changes[key.strip()] = read_yaml(value)
    return changes


def copy_pipeline(source: Path, folder: Path) -> None:
    shutil.copytree(
        source / "stages", folder / "stages", ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True
    )
    for name in ("dvc.yaml", ".dvcignore"):
        shutil.copyfile(source / name, folder / name)


def init(
    folder: Path, data: Path | None = None, recipe_name: str | None = None, changes: Mapping | None = None
) -> None:
    """A new project with its first commit, which `dvc exp run` and `dvc metrics diff` need."""
    for name in ("params.yaml", "dvc.yaml", "stages", ".dvc", ".dvcignore", "features", "models", "reports"):
        if (folder / name).exists():
            raise InputError(f"{folder / name} exists already; choose a new folder")
    if data and not data.exists():
        raise InputError(f"--data: there is no {data}")
    if not shutil.which("git"):
        raise InputError("git is not installed, and DVC needs it")
    values = read_yaml(TEMPLATE / "params.yaml", keep_comments=True)
    for change in (recipe(recipe_name) if recipe_name else {}, {"data.path": data and str(data.resolve())}, changes):
        overlay(values, change or {})
    check_params(values, "--set")

    (folder / ".dvc").mkdir(parents=True)
    copy_pipeline(TEMPLATE, folder)
    record_origin(folder)
    write_yaml(values, folder / "params.yaml")
    shutil.copyfile(TEMPLATE / ".dvc/config", folder / ".dvc/config")
    (folder / ".dvc/.gitignore").write_text("/config.local\n/tmp\n/cache\n")
    with (folder / ".gitignore").open("a") as file:
        file.write("\n".join(["", *IGNORED, ""]))

    def git(*arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True, check=False)

    git("init")
    named = git("config", "user.email").stdout and git("config", "user.name").stdout
    ours = ["--", "params.yaml", "dvc.yaml", "stages", ".dvc", ".dvcignore", ".gitignore", ORIGIN]
    git("add", *ours)
    author = [] if named else ["-c", "user.name=memefuse", "-c", "user.email=memefuse@localhost"]
    if (commit := git(*author, "commit", "-m", "Start a memefuse project", *ours)).returncode:
        warn(f"nothing is committed yet, which `dvc exp run` needs: {commit.stderr.strip()}")


def _clear_leftovers(folder: Path) -> None:
    """Removes what would make DVC refuse every run. It writes both files again, dvc.lock from its run cache.

    A full disk leaves them empty. And DVC takes a killed run for alive until its process is reaped, which in a
    container may be never.
    """
    import psutil

    locks = folder / ".dvc/tmp/rwlock"
    for path in (folder / "dvc.lock", locks):
        if path.is_file() and not path.stat().st_size:
            path.unlink()
    if locks.is_file() and (holders := set(map(int, re.findall(r'"pid": (\d+)', locks.read_text())))):
        alive = {p.pid for p in psutil.process_iter(["status"]) if p.info["status"] != psutil.STATUS_ZOMBIE}
        if not holders & alive:
            locks.unlink()


def dvc(arguments: Sequence[str], folder: Path = Path(), quiet: bool = False) -> subprocess.CompletedProcess[str]:
    """Run DVC so that the stages' `python` is this one, whether or not its environment is activated."""
    if not (folder / "dvc.yaml").exists():
        raise InputError(f"there is no dvc.yaml in {folder.resolve()}; make a project with `memefuse init DIR`")
    _clear_leftovers(folder)
    environment = os.environ | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])}
    command = [sys.executable, "-m", "dvc", *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=quiet, text=True, check=False)
