"""Puts lines in reading order by cutting the page at its widest gap, again and again (the XY cut)."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import pairwise

from memefuse.ocr.lines import Line

Span = tuple[float, float]


def in_reading_order(lines: list[Line], right_to_left: bool = False) -> str:
    if not lines:
        return ""
    if right_to_left:
        lines = [line._replace(left=-line.right, right=-line.left) for line in lines]
    ordered = list(_ordered(lines))
    return ordered[0].text + "".join((" " if _continues(a, b) else "\n") + b.text for a, b in pairwise(ordered))


def _ordered(lines: list[Line]) -> Iterator[Line]:
    blocks = [lines]
    while blocks:
        block = blocks.pop()
        row_gap, above, below = _cut(block, _rows)
        column_gap, left, right = _cut(block, _columns)
        # Text that alternates between the sides, as in a chat, is not two columns.
        if column_gap > row_gap and any(_level(a, b) for a in left for b in right):
            blocks += [right, left]
        elif row_gap:
            blocks += [below, above]
        else:
            yield from sorted(block, key=lambda line: line.left)


def _cut(lines: list[Line], span: Callable[[Line], Span]) -> tuple[float, list[Line], list[Line]]:
    """The widest gap that no line's span crosses (0 if there is none), and the lines before and after it."""
    lines = sorted(lines, key=span)
    widest, at, reach = 0.0, 0, span(lines[0])[1]
    for index, (start, end) in enumerate(map(span, lines)):
        if start - reach > widest:
            widest, at = start - reach, index
        reach = max(reach, end)
    return widest, lines[:at], lines[at:]


# Detected boxes have margins that overlap their neighbours', so a span is only the core of its box.
def _rows(line: Line) -> Span:
    return line.middle - line.height / 6, line.middle + line.height / 6


def _columns(line: Line) -> Span:
    margin = min(line.height, line.right - line.left) / 4
    return line.left + margin, line.right - margin


def _level(a: Line, b: Line) -> bool:
    return abs(a.middle - b.middle) < (a.height + b.height) / 2


def _continues(a: Line, b: Line) -> bool:
    height = min(a.height, b.height)
    return abs(a.middle - b.middle) < height / 3 and abs(b.left - a.right) < height
