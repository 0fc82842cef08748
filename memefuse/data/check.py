"""What a user should know about their data before trusting a score."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from memefuse.data.labels import memberships
from memefuse.data.rows import Row
from memefuse.data.scan import LOOK_BITS, Scan
from memefuse.data.sources import ORDER
from memefuse.errors import some
from memefuse.task import Task

BAND = 16  # bits
NEAR = LOOK_BITS // BAND - 1  # hashes this many bits apart, or fewer, agree in at least one whole band
BUCKET = 64  # the most hashes kept for one value of a band, which keeps the search linear

# Each problem, its key in the summary, and what to say of it.
PROBLEMS = {
    "missing image": ("missing_images", "rows have no image file, and are classified from their text"),
    "unreadable image": ("unreadable_images", "images cannot be read, and their rows are classified from the text"),
    "missing text": ("missing_texts", "rows have no text"),
    "identical image": ("identical_across_splits", "dev or test images are identical to one in another split"),
    "near-duplicate image": ("near_duplicates_across_splits", "dev or test images look like one in another split"),
    "conflicting labels": ("conflicting_labels", "rows share their image with a row that is labelled differently"),
    "dropped extra row": ("dropped_extra_rows", "extra rows duplicate a dev or test row, and were dropped"),
}


class Issue(NamedTuple):
    id: str
    split: str
    problem: str
    detail: str


def find_issues(rows: Sequence[Row], scans: Sequence[Scan], targets: np.ndarray, task: Task) -> Iterator[Issue]:
    for row, scan in zip(rows, scans, strict=True):
        if scan.problem and (row.image or row.source == "main"):
            yield Issue(row.id, row.split, scan.problem, scan.detail)
        if not row.text:
            yield Issue(row.id, row.split, "missing text", row.where)
    yield from _across_splits(rows, scans)
    yield from _conflicts(rows, scans, targets[:, :1] if task.kind == "binary" else targets)


def _across_splits(rows: Sequence[Row], scans: Sequence[Scan]) -> Iterator[Issue]:
    """Dev images against training's, then test images against both."""
    exact: dict[str, Row] = {}
    buckets: dict[tuple[int, int], list[tuple[int, Row]]] = {}
    for split in ("train", "dev", "test"):
        members = [(row, scan) for row, scan in zip(rows, scans, strict=True) if row.split == split and scan.hash]
        for row, scan in members if exact else ():
            near = (
                other
                for band in _bands(scan.look)
                for look, other in buckets.get(band, ())
                if (look ^ scan.look).bit_count() <= NEAR
            )
            if twin := exact.get(scan.hash) or next(near, None):
                problem = "identical image" if scan.hash in exact else "near-duplicate image"
                yield Issue(row.id, split, problem, f"{twin.id} in {twin.split}")
        for row, scan in members if split != "test" else ():
            if exact.setdefault(scan.hash, row) is row:
                for band in _bands(scan.look):
                    if len(bucket := buckets.setdefault(band, [])) < BUCKET:
                        bucket.append((scan.look, row))


def _bands(look: int) -> list[tuple[int, int]]:
    return [(shift, (look >> shift) % 2**BAND) for shift in range(0, LOOK_BITS, BAND)]


def _conflicts(rows: Sequence[Row], scans: Sequence[Scan], targets: np.ndarray) -> Iterator[Issue]:
    groups: dict[str, dict[bytes, list[Row]]] = {}
    for row, scan, target in zip(rows, scans, targets == 1, strict=True):
        if row.label and scan.hash:
            groups.setdefault(scan.hash, {}).setdefault(target.tobytes(), []).append(row)
    for group in groups.values():
        sides = list(group.values())
        for number, side in enumerate(sides if len(sides) > 1 else ()):
            other = sides[number - 1][0]
            yield from (Issue(row.id, row.split, "conflicting labels", f"{other.id} in {other.split}") for row in side)


def summarise(
    layout: str, rows: Sequence[Row], targets: np.ndarray, task: Task, issues: Sequence[Issue], warnings: list[str]
) -> dict[str, Any]:
    splits, members = np.array([row.split for row in rows]), memberships(targets, task)
    counts = {split: members[splits == split].sum(axis=0).tolist() for split in ORDER[:3] if split in splits}
    found = Counter(issue.problem for issue in issues)
    size = len(task.classes)
    names = (*task.classes, *task.subtypes)
    rare = [name for name, count in zip(names, counts["train"], strict=True) if count < 2]
    if rare:
        warnings = [*warnings, f"fewer than two training rows have {some(rare)}; is a label mistyped?"]
    problems = [f"{found[problem]} {words}" for problem, (_, words) in PROBLEMS.items() if found[problem]]
    return {
        "layout": layout,
        "task": task.kind,
        "positive": task.classes[1] if task.kind == "binary" else None,
        "rows": {split: int(np.count_nonzero(splits == split)) for split in ORDER},
        "sources": dict(Counter(row.source for row in rows)),
        "classes": {split: dict(zip(task.classes, each[:size], strict=True)) for split, each in counts.items()},
        "subtypes": {split: dict(zip(task.subtypes, each[size:], strict=True)) for split, each in counts.items()},
        **{key: found[problem] for problem, (key, _) in PROBLEMS.items()},
        "warnings": [*warnings, *problems],
    }


def describe(summary: dict[str, Any]) -> str:
    """The summary as a table of counts, then the warnings."""
    splits = [split for split, count in summary["rows"].items() if count]
    table = [("", splits), ("rows", [summary["rows"][split] for split in splits])]
    for key, indent in (("classes", "  "), ("subtypes", "    ")):
        for name in summary[key]["train"]:
            table.append((indent + name, [summary[key].get(split, {}).get(name, "") for split in splits]))
    width = max(len(name) for name, _ in table)
    positive = f", positive class: {summary['positive']}" if summary["positive"] else ""
    return "\n".join(
        [
            f"layout: {summary['layout']}, task: {summary['task']}{positive}",
            *((name.ljust(width) + "".join(f"{cell:>12}" for cell in cells)).rstrip() for name, cells in table),
            *([f"warning: {warning}" for warning in summary["warnings"]] or ["no problems found"]),
        ]
    )
