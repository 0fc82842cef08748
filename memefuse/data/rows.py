"""From a table's columns to rows of one form, whatever the layout."""

from __future__ import annotations

import functools
import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from memefuse.data.files import SPLITS, Finder
from memefuse.data.tables import IMAGE_NAME, Cell, Table, column_key, fold
from memefuse.errors import InputError
from memefuse.params.sections import Columns, Name

# What a source is read for. Extra sources have no splits, and only prediction does without labels.
Purpose = Literal["main", "extra", "evaluate", "predict"]

MAX_TEXT = 100_000  # characters
STANDARD = {
    "id": ("id",),
    "image": ("image", "img", "file_name", "image_path", "image_file", "image_name", "file_path", "file", "path"),
    "text": ("text", "text_transcription", "transcription", "caption", "tweet_text"),
    "label": ("label", "labels", "class"),
    "subtypes": ("subtypes", "subtype"),
    "split": ("split",),
}
FLAGS = {**dict.fromkeys(("1", "true", "yes", "y", "x"), 1.0), **dict.fromkeys(("0", "false", "no", "n"), 0.0)}
PLACEHOLDERS = {"na", "n/a", "#n/a", "nan", "null", "\\n", "-", "?"}


class Marks(NamedTuple):
    """What a row says of each name: 1, 0 or NaN. `rest` is what it says of any other."""

    values: tuple[tuple[str, float], ...]
    rest: float = 0.0


@dataclass(slots=True)
class Row:
    id: str
    image: str  # an absolute path, perhaps of no file; "" where the row names none
    text: str
    split: str  # as the user gave it
    where: str  # the file and row, for messages
    label: Marks | None = None
    subtypes: Marks | None = None
    source: str = "main"


def label_key(name: object) -> str:
    """Labels that differ only in case or spacing are one, and so are 1 and 1.0."""
    return re.sub(r"^\+?(-?\d+)([.,]0+)?(e\+0+)?$", r"\1", fold(name))


def listed(names: Name | list[Name] | None) -> list[Name]:
    return names if isinstance(names, list) else [] if names is None else [names]


class LabelReader:
    """Reads label cells under the user's renaming, each distinct cell once."""

    def __init__(self, renames: Mapping[Name, Name]) -> None:
        self.renames = {label_key(old): str(new).strip() for old, new in renames.items()}
        self.names = functools.cache(self._names)
        self.unused = {label_key(old): old for old in renames}

    def rename(self, name: str) -> str:
        self.unused.pop(label_key(name), None)
        return self.renames.get(label_key(name), name)

    def _names(self, cell: Cell) -> Marks | None:
        if isinstance(cell, str) and re.fullmatch(r"""\[(\s*(['"]).*\2)?\s*\]""", cell):  # a list saved by pandas
            cell = tuple(name for _, name in re.findall(r"""(['"])(.*?)\1""", cell))
        elif isinstance(cell, str) and re.fullmatch(r"\[\s*\d+([\s,]+\d+)*\s*\]", cell):
            cell = tuple(re.findall(r"\d+", cell))
        if isinstance(cell, tuple) and len(cell) > 2 and set(map(label_key, cell)) <= {"0", "1"}:
            raise InputError("the label is a list of 0s and 1s; list the names, or give each label a 0/1 column")
        names: dict[str, str] = {}
        for given in cell.split("|") if isinstance(cell, str) else cell:
            if fold(given) in PLACEHOLDERS and label_key(given) not in self.renames:
                raise InputError(f'is {given!r} a label? Clear the cell, or map it to "" or a class in data.labels')
            if name := self.rename(given.strip()):
                names[label_key(name)] = name
        return Marks(tuple((name, 1.0) for name in names.values())) if names or cell == () else None

    def flag(self, name: str, cell: Cell) -> float:
        key = label_key(cell)
        if key and key not in FLAGS:
            raise InputError(f"{name} is {cell!r}, where 0 or 1 is expected")
        return FLAGS.get(key, math.nan)

    def of(
        self, table: Table, columns: list[int], as_flags: bool, role: str
    ) -> Callable[[Sequence[Cell]], Marks | None]:
        """A reader for one column of names, or for a 0/1 column for each name."""
        if not columns:
            return lambda cells: None
        if not as_flags:
            blank = Marks(()) if role == "subtypes" else None
            return lambda cells: self.names(cells[columns[0]]) or blank
        names = [table.header[column] for column in columns]
        # Where a sheet only ticks what applies, a blank means no; beside explicit zeros it means unknown.
        given = {cells[column] for _, cells in table.records for column in columns}
        ticks = not any(FLAGS.get(label_key(cell)) == 0 for cell in given)

        @functools.cache
        def read(cells: tuple[Cell, ...]) -> Marks | None:
            if role == "label" and not any(cells):
                return None
            if role == "label" and len(cells) == 1:
                if label_key(cells[0]) in self.renames:
                    return self.names(cells[0])
                return self.names(names[0] if self.flag(names[0], cells[0]) else f"not {names[0]}")
            flags = [self.flag(name, cell or "0" * ticks) for name, cell in zip(names, cells, strict=True)]
            return Marks(tuple(zip(map(self.rename, names), flags, strict=True)), math.nan)

        return lambda cells: read(tuple(cells[column] for column in columns))


def position(table: Table, name: Name) -> int | None:
    """Of the column with this name. A number that names no column is a position, from 0."""
    fits = [index for index, cell in enumerate(table.header) if cell and column_key(cell) == column_key(name)]
    if len(fits) > 1:
        raise InputError(f"{table.path}: {len(fits)} columns are called {name!r}; rename all but one")
    if not fits and isinstance(name, int) and 0 <= name < len(table.header):
        return name
    return fits[0] if fits else None


def no_column(table: Table, role: str, wanted: str) -> InputError:
    header = ", ".join(repr(name[:30]) for name in table.header[:30])
    return InputError(f"{table.path}: no {wanted} among {header}; name the right one in data.columns.{role}")


def table_rows(
    table: Table, columns: Columns, labels: LabelReader, find: Finder, split: str, purpose: Purpose
) -> tuple[list[Row], set[str]]:
    """The rows, and the roles that a column was found for."""
    found: dict[str, list[int]] = {}
    as_flags: set[str] = set()
    for role, standard in STANDARD.items():
        unlabelled = purpose == "predict" or split == "unlabelled"
        splits = purpose in ("main", "evaluate") and split == "train"
        if (role in ("label", "subtypes") and unlabelled) or (role == "split" and not splits):
            continue
        named = listed(getattr(columns, role))
        positions = [position(table, name) for name in named]
        if named and None not in positions:
            found[role] = [index for index in positions if index is not None]
            as_flags |= {role} if isinstance(getattr(columns, role), list) else set()
        elif named and purpose in ("main", "extra") and split == "train":
            raise no_column(table, role, f"column {named[positions.index(None)]!r}")
        else:
            usual = (index for name in standard if (index := position(table, name)) is not None)
            if (first := next(usual, None)) is not None:
                found[role] = [first]
    if "image" not in found and len(named_images := _image_columns(table)) == 1:
        found["image"] = named_images
    if "image" not in found and "text" not in found:
        raise no_column(table, "image", "image or text column")
    if "label" not in found and (purpose == "evaluate" or (purpose != "predict" and split == "train")):
        raise no_column(table, "label", "label column")

    label, subtypes = (labels.of(table, found.get(role, []), role in as_flags, role) for role in ("label", "subtypes"))
    plain = [found[role][0] if role in found else None for role in ("id", "image", "text", "split")]
    rows: list[Row] = []
    file, stem = str(table.path), table.path.stem
    for ordinal, (number, cells) in enumerate(table.records, 1):
        where = f"{file}, row {number}"
        values = ("" if index is None else cells[index] for index in plain)
        name, image, text, part = (cell if isinstance(cell, str) else "\n".join(cell) for cell in values)
        try:
            if len(text) > MAX_TEXT:
                raise InputError(f"the text has {len(text):,} characters, past the limit of {MAX_TEXT:,}")
            if part and fold(part) not in SPLITS:
                raise InputError(f"the split {part!r} is none of train, dev, test and unlabelled")
            row = Row(name or image or f"{stem}:{ordinal}", "", text, SPLITS[fold(part)] if part else split, where)
            if row.split != "unlabelled":
                row.label, row.subtypes = label(cells), subtypes(cells)
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        row.image = image and find(image, where, prefer=part or stem)
        rows.append(row)
    if purpose == "main" and "id" in found and found["id"] != found.get("image"):
        _refuse_repeated_ids(
            [row for row, record in zip(rows, table.records, strict=True) if record[1][found["id"][0]]]
        )
    return rows, set(found)


def _image_columns(table: Table) -> list[int]:
    """Those whose first cells are all the names of image files."""
    named = re.compile(IMAGE_NAME + "$")
    columns = ([str(cells[n]) for _, cells in table.records[:50] if cells[n]] for n in range(len(table.header)))
    return [n for n, cells in enumerate(columns) if cells and all(named.search(c) and "://" not in c for c in cells)]


def _refuse_repeated_ids(rows: list[Row]) -> None:
    first: dict[tuple[str, str], Row] = {}
    for row in rows:
        if (earlier := first.setdefault((row.split, row.id), row)) is not row:
            raise InputError(f"{row.where}: the id {row.id!r} is also that of {earlier.where}; make the ids unique")


def make_ids_unique(rows: list[Row]) -> None:
    """A repeat gets #2, #3 and so on. Test rows choose first, since a submission is keyed by their ids."""
    plain = {row.id for row in rows}
    seen: Counter[str] = Counter()
    for row in sorted(rows, key=lambda row: (row.source != "main", row.split != "test", row.split != "dev")):
        seen[row.id] += 1
        if seen[row.id] > 1:
            while f"{row.id}#{seen[row.id]}" in plain:
                seen[row.id] += 1
            row.id = f"{row.id}#{seen[row.id]}"
