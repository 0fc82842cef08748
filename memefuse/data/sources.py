"""Tells a source's layout and reads its rows."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from memefuse.data.files import Finder, absolute, entries, is_folder, is_image, split_named, walk
from memefuse.data.public import MAMI_LABELS, PLAIN, PUBLIC, Layout, large_classes
from memefuse.data.rows import STANDARD, LabelReader, Purpose, Row, listed, table_rows
from memefuse.data.tables import TABLE_SUFFIXES, Table, column_key, read_table, read_text
from memefuse.errors import InputError, some
from memefuse.params.sections import DataParams, Source

ORDER = ("train", "dev", "test", "unlabelled")


@dataclass
class Reading:
    layout: str
    rows: list[Row] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    declared: tuple[str, ...] = ()  # a multi-label task's labels, where the data set lists them


def read_sources(data: DataParams) -> list[Reading]:
    """The main source, then each extra one."""
    readings = [read_source(data, "main")]
    for number, source in enumerate(data.extra, 1):
        if source.path is None:
            raise InputError(f"data.extra: source {number} has no path")
        readings.append(read_source(source, "extra"))
        for row in readings[-1].rows:
            row.source, row.split, row.id = f"extra{number}", "train", f"extra{number}/{row.id}"
    return readings


def read_source(source: Source, purpose: Purpose) -> Reading:
    if not source.path or not os.path.exists(path := absolute(source.path)):
        raise InputError(f"{source.path}: no such file or folder; give a table, or a folder of data")
    if purpose in ("main", "extra") and source.images and not os.path.isdir(absolute(source.images)):
        raise InputError(f"{source.images}: no such folder; mend data.images")
    layout, tables = _locate(path, source.layout)
    reading = _read_tables(source, layout, tables, purpose) if tables else _read_folders(path, source)
    if not reading.rows:
        raise InputError(f"{path}: found no rows; expected a table such as train.csv, or a folder of images per class")
    if reading.layout == PLAIN.name and path.is_dir():
        unread = [table.name for table in _glob(path, "*") if table not in tables.values() and table.suffix != ".txt"]
        if unread:
            reading.warnings.append(f"did not read {some(unread)}; a split's table is called train, dev or test")
    return reading


def _glob(folder: Path, pattern: str) -> list[Path]:
    """In any letter case."""
    head, _, rest = pattern.partition("/")
    fits = [entry for entry in entries(folder) if fnmatchcase(entry.name.lower(), head)]
    if rest:
        return [path for entry in fits if is_folder(entry) for path in _glob(Path(entry.path), rest)]
    return [Path(entry.path) for entry in fits if os.path.splitext(entry.name)[1].lower() in TABLE_SUFFIXES]


def _locate(path: Path, wanted: str) -> tuple[Layout | None, dict[str, Path]]:
    """The table of each split, and the layout where params or file names settle it. No tables means class folders."""
    forced = next((layout for layout in (PLAIN, *PUBLIC) if layout.name == wanted), None)
    if not path.is_dir():
        if wanted == "folders":
            raise InputError(f"{path}: data.layout is folders, but this is a file")
        by_name = (each for each in PUBLIC if each.headerless and re.fullmatch(r"(train|test)_titles.csv", path.name))
        return forced or next(by_name, None), {"train": path}
    if wanted == "folders":
        return None, {}
    beside = _glob(path, "*")
    tables: dict[str, Path] = {}
    for table in beside:
        split = split_named(table.stem)
        # Hateful Memes has a seen and an unseen table for dev and test; the first serves.
        if split and tables.setdefault(split, table) != table and not table.stem.endswith("seen"):
            raise InputError(f"{path}: both {tables[split].name} and {table.name} could be the {split} table")
    for layout in PUBLIC if wanted == "auto" else [forced] if forced else []:
        found = {
            split: match
            for split, patterns in layout.tables.items()
            if (match := next((match for pattern in patterns for match in _glob(path, pattern)), None))
        }
        if "train" in found and (forced or tables.get("train") in (None, found["train"])):
            return forced or (layout if layout.headerless else None), (tables if "train" in tables else {}) | found
    others = [table for table in beside if table not in tables.values() and table.suffix.lower() != ".txt"]
    if "train" in tables or not others:
        tables = _inner_tables(path) | tables
    if "train" in tables:
        return forced, tables
    if len(others) > 1:
        names = ", ".join(table.name for table in others[:10])
        raise InputError(f"{path}: which of {names} holds the labels? Name it train, or point data.path at it")
    if others:
        return forced, {"train": others[0], **tables}
    if tables or forced:
        expected = (forced.tables if forced else {}).get("train", ("train.csv",))[0]
        raise InputError(f"{path}: no training table, such as {expected}")
    return None, {}


def _inner_tables(path: Path) -> dict[str, Path]:
    """The one table in each split's folder, unless that holds a folder for each class."""
    tables = {}
    for entry in entries(path):
        if is_folder(entry) and (split := split_named(entry.name)):
            inside = [table for table in _glob(Path(entry.path), "*") if table.suffix.lower() != ".txt"]
            if len(inside) == 1 and sum(map(is_folder, entries(entry.path))) < 2:
                tables[split] = inside[0]
    return tables


def _open(path: Path, source: Source, layout: Layout | None) -> Table:
    own = [name for value in source.columns.model_dump().values() for name in listed(value)]
    usual = [name for names in STANDARD.values() for name in names]
    names = {column_key(name) for name in (*own, *usual, *MAMI_LABELS) if isinstance(name, str)}
    by_position = bool(own) and all(isinstance(name, int) for name in own)
    return read_table(path, names, by_position or bool(layout and layout.headerless))


def _read_tables(source: Source, layout: Layout | None, tables: dict[str, Path], purpose: Purpose) -> Reading:
    labels = LabelReader(source.labels)
    finders: dict[tuple[Path, ...], Finder] = {}
    reading = Reading("")
    for split in (split for split in ORDER if split in tables):
        path = tables[split]
        table = _open(path, source, layout)
        layout = layout or next((layout for layout in PUBLIC if layout.fits(table)), PLAIN)
        size, table = len(table.records), layout.reshape(table)
        if size > len(table.records):
            reading.warnings.append(f"{path.name}: left out {size - len(table.records)} pairs whose two labels differ")
        if table.unread:
            reading.warnings.append(f"{path.name}: did not read the sheets {some(table.unread)}")
        places = [absolute(path.parent / up) for up in layout.images]
        if source.images and (purpose in ("main", "extra") or os.path.isabs(source.images)):
            places = [absolute(source.images)]
        elif source.images:  # a bundle knows where the training images lay, as seen from their table
            places.append(absolute(path.parent / source.images))
        folders = tuple(folder for folder in places if folder.is_dir()) or (places[0].parent,)
        find = finders.setdefault(folders, Finder(folders))
        rows, roles = table_rows(table, layout.columns_under(source.columns), labels, find, split, purpose)
        reading.rows += rows
        reading.layout = layout.name
        if "text" not in roles:
            reading.warnings.append(f"{path.name} has no text column; if it should, name it in data.columns.text")
        if "image" not in roles and purpose == "main":
            raise InputError(f"{path}: no image column among {table.header[:30]}; name it in data.columns.image")
        if "image" not in roles and purpose != "extra":
            reading.warnings.append(f"{path.name} has no column called image, so only its texts are read")
        if "label" not in roles and split in ("dev", "test"):
            reading.warnings.append(f"{path.name} has no labels, so its rows are predicted but not scored")
        sheet = layout is PLAIN and len(tables) == 1 and not split_named(path.stem) and "split" not in roles
        if purpose == "main" and sheet:
            reading.rows += _other_images(rows, folders[0], whole=bool(source.images))
    if labels.unused and purpose in ("main", "extra"):
        reading.warnings.append(f"`labels` renames {some([*map(str, labels.unused.values())])}, which no row has")
    if reading.layout == "n24news" and purpose == "main":
        size, reading.rows = len(reading.rows), large_classes(reading.rows)
        if size > len(reading.rows):
            reading.warnings.append(f"left out {size - len(reading.rows)} pairs of N24News's small classes")
    if reading.layout == "semeval2021":
        lists = (tables["train"].parent / up / "techniques_list_task3.txt" for up in (".", ".."))
        names = next((read_text(path).splitlines() for path in lists if path.is_file()), [])
        reading.declared = tuple(filter(None, (labels.rename(name.strip()) for name in names)))
    return reading


def _other_images(rows: list[Row], root: Path, whole: bool) -> list[Row]:
    """The images that a sheet leaves out, in the folders of those that it lists."""
    used = {row.image for row in rows if row.image}
    folders = sorted(folder for folder in {os.path.dirname(path) for path in used} if os.path.isdir(folder))
    if not folders:
        return []
    shared = Path(os.path.commonpath(folders))
    if whole or root in shared.parents:
        paths = list(walk(root if whole else shared))
    else:
        paths = [entry.path for folder in folders for entry in entries(folder) if not is_folder(entry)]
    others = (path for path in paths if path not in used and is_image(path))
    return [Row(_relative(path, root), path, "", "unlabelled", path) for path in others]


def _relative(path: str, root: Path) -> str:
    return path.removeprefix(f"{root}{os.sep}").replace(os.sep, "/")


def _read_folders(root: Path, source: Source) -> Reading:
    """One folder per class, perhaps under or above one per split. An image outside any class's folder has no label."""
    labels = LabelReader(source.labels)
    reading, skipped = Reading("folders"), []
    for path in walk(root):
        if not is_image(path):
            skipped.append(path)
            continue
        name = _relative(path, root)
        folders = name.split("/")[:-1]
        named = [split_named(folder) for folder in folders[:2]]
        split = "unlabelled" if "unlabelled" in named else next(filter(None, named), "train")
        folders = folders[1:] if named and named[0] else folders
        try:
            label = labels.names(folders[0]) if folders and split != "unlabelled" else None
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        reading.rows.append(Row(name, path, "", split, path, label))
    if skipped and reading.rows and not any(row.label for row in reading.rows):
        raise InputError(
            f"{root}: no image is in a class's folder; if {skipped[0]} has the labels, save it as train.csv"
        )
    if skipped:
        reading.warnings.append(f"skipped {len(skipped)} files that are not images, such as {skipped[0]}")
    return reading
