"""What an engine finds in an image, and which of it to believe."""

from __future__ import annotations

import math
import re
from typing import NamedTuple

import numpy as np

ILLEGIBLE = 0.2  # a line with this much doubt is dropped from any image
SUSPECT = 0.08  # and with this much, from an image that seems to be in a foreign script
CERTAIN = 0.03  # a line of lookalikes with less is no sign of such a script
FOREIGN_SHARE = 1 / 3  # of an image's text, by area
# A Latin model reads Cyrillic as the letters and digits that look the same, often with confidence: TO C CAXAPOM.
LOOKALIKES = re.compile(r"(?=.*[A-Za-z])[ABCEHKMOPTXYacekopxy\d\W]+")


class Line(NamedTuple):
    text: str
    doubt: float  # the expected number of mistakes per character
    left: float
    right: float
    middle: float  # from the top
    height: float

    @classmethod
    def at(cls, corners: np.ndarray, text: str, doubt: float) -> Line:
        """From four (x, y) corners, clockwise from the top left. A tilted line keeps its own height."""
        x, y = corners.T
        return cls(text, doubt, x.min(), x.max(), y.mean(), math.dist(corners[0], corners[3]))


def legible(lines: list[Line]) -> tuple[list[Line], bool]:
    """The lines to keep, and whether much of the image's text seems to be in a script that the model cannot read."""
    kept = [line for line in lines if line.text and line.doubt < ILLEGIBLE]
    believed = [line for line in kept if line.doubt < CERTAIN or not LOOKALIKES.fullmatch(line.text)]
    if _area(believed) >= (1 - FOREIGN_SHARE) * _area(lines):
        return kept, False
    return [line for line in kept if line.doubt < SUSPECT and not LOOKALIKES.fullmatch(line.text)], True


def _area(lines: list[Line]) -> float:
    """Squarish boxes do not count: the detector also fires on logos, eyes and stars."""
    return sum((line.right - line.left) * line.height for line in lines if line.right - line.left > 2 * line.height)
