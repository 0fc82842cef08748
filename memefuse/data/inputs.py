"""What `predict` is given: image files, folders and tables."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import NamedTuple

from memefuse.data.files import absolute, is_image, walk
from memefuse.data.rows import make_ids_unique
from memefuse.data.sources import read_source
from memefuse.data.tables import TABLE_SUFFIXES
from memefuse.errors import InputError, warn
from memefuse.params.sections import Source


class Item(NamedTuple):
    id: str
    image: str  # an absolute path, perhaps of no file; "" where a table's row names none
    text: str


def iter_inputs(paths: list[str], source: Source) -> Iterator[Item]:
    """An item for every input, readable or not. Of `source`, the column names and `images` apply to tables."""
    for path in paths:
        if os.path.isdir(path):
            yield from _folder(path)
        elif os.path.isfile(path) and os.path.splitext(path)[1].lower() in TABLE_SUFFIXES:
            reading = read_source(source.model_copy(update={"path": path, "layout": "auto"}), "predict")
            warn(*reading.warnings)
            make_ids_unique(reading.rows)
            yield from (Item(row.id, row.image, row.text) for row in reading.rows)
        else:
            yield _file(path)


def _folder(folder: str) -> Iterator[Item]:
    images, skipped = 0, []
    for path in walk(folder):
        if is_image(path):
            images += 1
            yield _file(path)
        else:
            skipped.append(path)
    if not images:
        raise InputError(f"{folder}: the folder holds no image")
    if skipped:
        warn(f"skipped {len(skipped)} files that are not images, such as {skipped[0]}")


def _file(path: str) -> Item:
    return Item(path, str(absolute(path)), "")
