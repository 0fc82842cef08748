"""A hash of all the input data, quick enough for every run. It needs neither pandas nor numpy."""

from __future__ import annotations

import os

from memefuse.cache import digest
from memefuse.data.sources import read_sources
from memefuse.params.sections import DataParams


def fingerprint(data: DataParams) -> str:
    """Changes with anything read from a table, and with the size or time of any image, wherever it lives."""
    readings = read_sources(data)
    rows = [(r.id, r.image, _stat(r.image), r.text, r.split, r.label, r.subtypes) for x in readings for r in x.rows]
    settings = data.model_dump(mode="json", exclude={"languages"})
    return digest([settings, rows, [(each.layout, each.declared, each.warnings) for each in readings]])


def _stat(path: str) -> tuple[int, int, int] | None:
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return None
    return found.st_size, found.st_mtime_ns, found.st_mode
