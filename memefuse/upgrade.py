"""Keeps a project's copy of dvc.yaml and stages/ in step with the installed package."""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from memefuse.cache import digest
from memefuse.errors import InputError
from memefuse.params.files import TEMPLATE
from memefuse.pipeline.stage import fresh, read_json

ORIGIN = ".memefuse.json"  # each file's hash as the package had it, which tells an old file from an edited one


def pipeline_hashes(folder: Path) -> dict[str, str]:
    """Of the text, so that git's changes to line ends are no edit."""
    files = [path for pattern in ("dvc.yaml", ".dvcignore", "stages/*.py") for path in sorted(folder.glob(pattern))]
    return {path.relative_to(folder).as_posix(): digest(path.read_text("utf-8", "replace")) for path in files}


def record_origin(folder: Path, template: Path = TEMPLATE) -> None:
    (folder / ORIGIN).write_text(json.dumps(pipeline_hashes(template), indent=2) + "\n")


def _origin(folder: Path) -> dict[str, str]:
    try:
        return dict(read_json(folder / ORIGIN))
    except (ValueError, TypeError) as error:
        raise InputError(f"{folder / ORIGIN} is damaged ({error}); restore it from git") from error


def check_current(folder: Path = Path(), template: Path = TEMPLATE) -> None:
    if (folder / ORIGIN).exists() and _origin(folder) != pipeline_hashes(template):
        raise InputError("this project's stages are from another version of memefuse; run `memefuse upgrade`")


def upgrade(folder: Path = Path(), template: Path = TEMPLATE) -> Iterator[str]:
    """Says what it did to each file. An edited file stays, with the package's new one beside it."""
    if not (folder / ORIGIN).exists():
        raise InputError(f"there is no {ORIGIN} in {folder.resolve()}; run this in a folder made by `memefuse init`")
    old, found, new = _origin(folder), pipeline_hashes(folder), pipeline_hashes(template)
    for name in sorted(old.keys() | new.keys()):
        if new.get(name) == found.get(name) or (name in found and new.get(name) == old.get(name)):
            continue
        edited = name in found and found[name] != old.get(name)
        if name in new:
            shutil.copyfile(template / name, fresh(folder / (name + ".new" * edited)))
            yield f"{name}: kept your edits; merge {name}.new into it" if edited else f"{name}: refreshed"
        elif edited:
            yield f"{name}: kept your edits, although the pipeline no longer uses it"
        else:
            (folder / name).unlink()
            yield f"{name}: removed"
    record_origin(folder, template)
