"""From any layout to the content, the labels and the task."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from memefuse.data.check import Issue, find_issues, summarise
from memefuse.data.fingerprint import fingerprint
from memefuse.data.labels import encode, infer_task, memberships
from memefuse.data.rows import Row, make_ids_unique
from memefuse.data.scan import Scan, scan
from memefuse.data.sources import read_source, read_sources
from memefuse.data.splits import draw_splits
from memefuse.data.tables import fold
from memefuse.errors import InputError, warn
from memefuse.params.sections import DataParams, Source
from memefuse.task import Task

__all__ = ["Prepared", "fingerprint", "prepare", "read_labelled"]


@dataclass(frozen=True)
class Prepared:
    content: pd.DataFrame  # id, image, image_hash, text
    labels: pd.DataFrame  # id, split, source, then y0, y1, ... for task.columns; in the content's order
    task: Task
    summary: dict[str, Any]
    issues: pd.DataFrame  # id, split, problem, detail


def prepare(data: DataParams, workers: int | None = None) -> Prepared:
    main, *extras = readings = read_sources(data)
    rows = [row for reading in readings for row in reading.rows]
    size = len(main.rows)
    make_ids_unique(rows)
    task, warnings = infer_task(main.rows, data.positive, main.declared, str(data.path))
    warnings += [warning for reading in readings for warning in reading.warnings]
    targets = np.r_[encode(main.rows, task), encode(rows[size:], task, foreign=True)]
    for row in rows:
        if row.split == "train" and not row.label:
            row.split = "unlabelled"

    scans = scan([row.image for row in rows], workers)
    usable = {row.source for row, each in zip(rows, scans, strict=True) if each.hash}
    if "main" not in usable:
        raise InputError(f"{data.path}: no image loads ({scans[0].detail}); check data.images and data.columns.image")
    for source, reading in zip(data.extra, extras, strict=True):
        if reading.rows[0].source not in usable:
            warnings += _as_text_only(source, reading.rows)

    keys = [each.hash or fold(row.text) or row.id for row, each in zip(main.rows, scans, strict=False)]
    splits = draw_splits([row.split for row in main.rows], keys, memberships(targets[:size], task), data)
    drawn = sorted({str(split) for row, split in zip(main.rows, splits, strict=True) if split != row.split})
    for row, split in zip(main.rows, splits.tolist(), strict=True):
        row.split = split

    dropped = _leaks(rows, scans)
    kept = [row.id not in dropped for row in rows]
    rows, scans, targets = list(compress(rows, kept)), list(compress(scans, kept)), targets[kept]
    issues = [*find_issues(rows, scans, targets, task), *dropped.values()]

    content = [(row.id, each.hash and row.image, each.hash, row.text) for row, each in zip(rows, scans, strict=True)]
    labels = pd.DataFrame([(row.id, row.split, row.source) for row in rows], columns=["id", "split", "source"])
    return Prepared(
        pd.DataFrame(content, columns=["id", "image", "image_hash", "text"]),
        labels.join(pd.DataFrame(targets).add_prefix("y")),
        task,
        summarise(main.layout, rows, targets, task, issues, warnings) | {"drawn": drawn},
        pd.DataFrame(issues, columns=Issue._fields, dtype=str),
    )


def read_labelled(source: Source, task: Task) -> tuple[pd.DataFrame, np.ndarray]:
    """Rows to score a trained model on: id, image and text, and their targets under its task (NaN where blank)."""
    reading = read_source(source, "evaluate")
    rows = [row for row in reading.rows if row.split == "test" and row.label] or reading.rows
    if len(rows) < len(reading.rows):
        reading.warnings.append(f"scored the {len(rows)} labelled test rows, of {len(reading.rows)} rows in all")
    warn(*reading.warnings)
    if not any(row.label for row in rows):
        raise InputError(f"{source.path}: no row has a label")
    make_ids_unique(rows)
    content = pd.DataFrame([(row.id, row.image, row.text) for row in rows], columns=["id", "image", "text"])
    return content, encode(rows, task, foreign=True)


def _as_text_only(source: Source, rows: list[Row]) -> list[str]:
    """For an extra source of which no image loads. A text corpus may have a column called image that holds no files."""
    named = next((row for row in rows if row.image), None)
    if named is None:
        return []
    if source.images or source.columns.image is not None or not any(row.text for row in rows):
        raise InputError(f"{named.where}: neither {named.image} nor any other image of this source loads")
    for row in rows:
        row.image = ""
    return [f"{source.path}: no image loads, so only its texts are used"]


def _leaks(rows: list[Row], scans: list[Scan]) -> dict[str, Issue]:
    """By id, the extra rows with a dev or test row's image, or its text: a text voter would learn that row."""
    held = [(row, each) for row, each in zip(rows, scans, strict=True) if row.split in ("dev", "test")]
    images = {each.hash: row for row, each in held if each.hash}
    texts = {fold(row.text): row for row, _ in held if row.text}
    leaks = {}
    for row, each in zip(rows, scans, strict=True):
        if row.source != "main" and (twin := images.get(each.hash) or texts.get(fold(row.text))):
            leaks[row.id] = Issue(row.id, row.split, "dropped extra row", f"{twin.id} in {twin.split}")
    return leaks
