"""Costly results kept by content and settings, outside DVC's outputs, so that they outlive reruns and interruptions."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import sqlite3
from collections.abc import Iterable, Mapping
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    return Path(os.environ.get("MEMEFUSE_CACHE") or platformdirs.user_cache_dir("memefuse"))


def entries(kind: str) -> list[Path]:
    """Only those named by `digest`: MEMEFUSE_CACHE may be a folder that holds other things."""
    return list((cache_folder() / kind).glob("[0-9a-f]" * 32 + ("" if kind == "models" else ".sqlite*")))


def size(kind: str) -> int:
    return sum(path.stat().st_size for entry in entries(kind) for path in (entry, *entry.glob("*")))


def clear(kind: str) -> None:
    for entry in entries(kind):
        shutil.rmtree(entry) if entry.is_dir() else entry.unlink()


def digest(value: object) -> str:
    """A stable hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def code_digest(*patterns: str) -> str:
    """A hash of the package's source files that match the glob patterns."""
    files = sorted({path for pattern in patterns for path in Path(__file__).parent.glob(pattern)})
    return digest([path.read_text(encoding="utf-8") for path in files])


class Store:
    """Bytes by key, for one `kind` of result under one set of `settings`. Safe to share between processes."""

    def __init__(self, kind: str, settings: object) -> None:
        path = cache_folder() / kind / f"{digest(settings)}.sqlite"
        path.parent.mkdir(parents=True, exist_ok=True)
        self._db = sqlite3.connect(path, timeout=600)
        self._db.execute("CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, value BLOB)")

    def missing(self, keys: Iterable[str]) -> list[str]:
        """The distinct keys without a value, in their first order."""
        query = "SELECT 1 FROM results WHERE key = ?"
        return [key for key in dict.fromkeys(keys) if not self._db.execute(query, (key,)).fetchone()]

    def __getitem__(self, key: str) -> bytes:
        row = self._db.execute("SELECT value FROM results WHERE key = ?", (key,)).fetchone()
        if row is None:
            raise KeyError(key)
        return bytes(row[0])

    def update(self, values: Mapping[str, bytes]) -> None:
        """Commit all of `values` or none. Each call waits for the disk, so hand over batches."""
        with self._db:
            self._db.executemany("INSERT OR REPLACE INTO results VALUES (?, ?)", values.items())
