"""Overlapping tiles, which bound a model's memory however long its input is."""

from __future__ import annotations

from collections.abc import Iterator


def tiles(length: int, size: int, margin: int) -> Iterator[tuple[slice, slice]]:
    """Each tile of at most `size`, and the core of it to keep, counted from the tile's start.

    The cores cover `length` exactly once, and each has `margin` of context wherever the input goes on.
    """
    for start in range(0, max(length - 2 * margin, 1), size - 2 * margin):
        end = min(start + size, length)
        yield slice(start, end), slice(margin if start else 0, end - start - (margin if end < length else 0))
