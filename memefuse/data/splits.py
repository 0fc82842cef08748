"""Draws the dev and test splits that the data lacks, from the content alone."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence

import numpy as np

from memefuse.params.sections import DataParams


def draw_splits(given: Sequence[str], keys: Sequence[str], members: np.ndarray, data: DataParams) -> np.ndarray:
    """The split of each row. Rows with one key move together; `members` is [rows, classes], who has which class."""
    splits = np.array(given, dtype="U10")
    wanted = {"dev": (0.0, data.dev_fraction), "test": (data.dev_fraction, data.dev_fraction + data.test_fraction)}
    if np.count_nonzero(splits == "train") + members[splits == "dev"].any(axis=1).sum() < data.cross_validate_below:
        del wanted["test"]
    wanted = {split: (low, high) for split, (low, high) in wanted.items() if high > low and split not in splits}
    if not wanted:
        return splits

    # A row whose twin the user put elsewhere stays where it is: moving it would make a straddle of our own.
    pinned = {key for key, split in zip(keys, given, strict=True) if split != "train"}
    groups: dict[str, list[int]] = {}
    for row, key in enumerate(keys):
        if key not in pinned:
            groups.setdefault(key, []).append(row)
    ranked = sorted((_place(key), rows) for key, rows in groups.items())
    left = members[splits == "train"].sum(axis=0)

    def move(rows: list[int], split: str) -> bool:
        """Unless that takes the last training row of a class."""
        taken = members[rows].sum(axis=0)
        if ((taken > 0) & (taken == left)).any() or len(rows) == len(given):
            return False
        left[:] -= taken
        splits[rows] = split
        return True

    for split, (low, high) in wanted.items():
        for place, rows in ranked:
            if low <= place < high:
                move(rows, split)
    for split in wanted:
        if split not in splits:  # a tiny set: the first rows that training can spare
            any(splits[rows[0]] == "train" and move(rows, split) for _, rows in ranked)
    return splits


def _place(key: str) -> float:
    """Uniform on [0, 1)."""
    return int.from_bytes(hashlib.sha256(key.encode()).digest()[:6]) / 2**48
