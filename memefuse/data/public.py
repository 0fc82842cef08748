"""The public data sets: where each keeps its tables, and how they differ from the plain layout."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from memefuse.data.rows import FLAGS, Row, label_key, position
from memefuse.data.tables import Record, Table, fold, read_table
from memefuse.errors import InputError
from memefuse.params.sections import Columns, Name

MAMI_LABELS = ("misogynous", "shaming", "stereotype", "objectification", "violence")
HARMEME_LEVELS = {"not harmful": "0", "somewhat harmful": "1", "very harmful": "1"}
HARMEME_TARGETS = ("individual", "organization", "community", "society")
N24NEWS_PAIRS = 1000


@dataclass(frozen=True)
class Layout:
    name: str
    tables: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by split, the first glob that matches
    fits: Callable[[Table], bool] = lambda table: False  # tells one of its tables wherever it lies
    columns: dict[str, Name | list[Name]] = field(default_factory=dict)
    images: tuple[str, ...] = (".",)  # from the table's folder
    reshape: Callable[[Table], Table] = lambda table: table
    headerless: bool = False

    def columns_under(self, own: Columns) -> Columns:
        return Columns.model_validate(self.columns | own.model_dump(exclude_none=True))


def _has(*names: str) -> Callable[[Table], bool]:
    return lambda table: all(position(table, name) is not None for name in names)


def _is_mami(table: Table) -> bool:
    labels = sum(_has(name)(table) for name in MAMI_LABELS)
    return _has("file_name")(table) and (labels > 1 or (_has("Text Transcription")(table) and len(table.header) == 2))


def _mami(table: Table) -> Table:
    """The labels in their official spelling; those of the test table come from a file of their own."""
    table.header = [fold(name) if fold(name) in MAMI_LABELS else name for name in table.header]
    path, name = _mami_answers(table.path), position(table, "file_name")
    if path is None or name is None or MAMI_LABELS[0] in table.header:
        return table
    answers = read_table(path, {"filename", *MAMI_LABELS}, headerless=True)
    if len(answers.header) != 1 + len(MAMI_LABELS):
        raise InputError(f"{path}: expected a file name and {len(MAMI_LABELS)} labels in each row")
    order = [position(answers, label) or index for index, label in enumerate(MAMI_LABELS, 1)]
    known = {cells[name] for _, cells in table.records}
    labels = {}
    for number, cells in answers.records:
        if cells[0] in labels or cells[0] not in known:
            problem = "is listed twice" if cells[0] in labels else f"is not in {table.path.name}"
            raise InputError(f"{path}, row {number}: {cells[0]!r} {problem}")
        labels[cells[0]] = [cells[index] for index in order]
        if any(cell and label_key(cell) not in FLAGS for cell in labels[cells[0]]):
            raise InputError(f"{path}, row {number}: each label must be 0 or 1")
    blank, width = [""] * len(MAMI_LABELS), len(table.header)
    records: list[Record] = [(n, [*cells[:width], *labels.get(cells[name], blank)]) for n, cells in table.records]
    return Table(table.path, [*table.header, *MAMI_LABELS], records)


def _mami_answers(table: Path) -> Path | None:
    folders = (table.parent, table.parent.parent) if fold(table.stem) == "test" else ()
    return next(
        (path for folder in folders for path in folder.glob("*.[tT][xX][tT]") if fold(path.stem) == "test_labels"), None
    )


def _is_harmeme(table: Table) -> bool:
    column = position(table, "labels")
    cells = () if column is None else (cells[column] for _, cells in table.records)
    return any(isinstance(cell, tuple) and cell and fold(cell[0]) in HARMEME_LEVELS for cell in cells)


def _harmeme(table: Table) -> Table:
    """`labels` is [level] or [level, target]: both levels of harm are one class, and each target is a subtype."""
    column = position(table, "labels")
    if column is None:
        return table
    records: list[Record] = []
    for number, cells in table.records:
        cell = cells[column]
        level, *targets = map(fold, cell if isinstance(cell, tuple) and cell else [cell or ""])
        if (level and level not in HARMEME_LEVELS) or not set(targets) <= set(HARMEME_TARGETS):
            raise InputError(f"{table.path}, row {number}: {cell!r} is not one of HarMeme's levels and targets")
        flags = [str(int(target in targets)) for target in HARMEME_TARGETS]
        records.append((number, [*cells[: len(table.header)], HARMEME_LEVELS.get(level, ""), *flags]))
    return Table(table.path, [*table.header, "harmful", *HARMEME_TARGETS], records)


def _crisismmd(table: Table) -> Table:
    """MSC keeps the pairs whose text and image have the same label."""
    text, image = position(table, "label_text"), position(table, "label_image")
    if text is None or image is None:
        return table
    return Table(table.path, table.header, [row for row in table.records if row[1][text] == row[1][image]])


def large_classes(rows: list[Row]) -> list[Row]:
    """MSC keeps N24News's classes of more than 1000 pairs. A sample too small to have two of them is kept whole."""
    large = {label for label, count in Counter(row.label for row in rows if row.label).items() if count > N24NEWS_PAIRS}
    return [row for row in rows if row.label in large or not row.label] if len(large) > 1 else rows


def _each_split(*patterns: str) -> dict[str, tuple[str, ...]]:
    return {split: tuple(pattern.format(split) for pattern in patterns) for split in ("train", "dev", "test")}


PLAIN = Layout("table", images=(".", "../images"))
PUBLIC = (
    Layout(
        "mami",
        {"train": ("training/training.*",), "test": ("test/test.*",)},
        _is_mami,
        {"label": [MAMI_LABELS[0]], "subtypes": [*MAMI_LABELS[1:]]},
        reshape=_mami,
    ),
    Layout(
        "harmeme",
        _each_split("annotations/{}.jsonl") | {"dev": ("annotations/val.jsonl", "annotations/dev.jsonl")},
        _is_harmeme,
        {"label": ["harmful"], "subtypes": [*HARMEME_TARGETS]},
        images=("../images", "."),
        reshape=_harmeme,
    ),
    Layout(
        "hateful_memes",
        _each_split("{}.jsonl", "{}_seen.jsonl", "{}_unseen.jsonl"),
        lambda table: table.path.suffix == ".jsonl" and _has("id", "img", "text")(table),
    ),
    Layout(
        "semeval2021",
        {
            "train": ("training_set_task3/training_set_task3.txt", "training_set_task3.txt"),
            "dev": (
                "dev_set_task3*/dev_set_task3_labeled.txt",
                "dev_set_task3*.txt",
                "dev_set_task3/dev_set_task3.txt",
            ),
            "test": ("test_set_task3.txt", "test_set_task3/test_set_task3.txt"),
        },
        lambda table: "_set_task3" in table.path.name,
    ),
    Layout(
        "crisismmd",
        _each_split(
            *(f"{up}task_informative_text_img_{kind}{{}}.tsv" for kind in ("agreed_lab_", "") for up in ("", "*/"))
        ),
        lambda table: "task_informative_text_img" in table.path.name,
        images=(".", ".."),
        reshape=_crisismmd,
    ),
    Layout(
        "n24news",
        _each_split("news/nytimes_{}.json"),
        _has("image_id", "abstract"),
        {"image": "image_id", "text": "abstract", "label": "section"},
        images=("../imgs", "."),
    ),
    Layout(
        "food101",
        _each_split("texts/{}_titles.csv"),
        columns={"image": 0, "text": 1, "label": 2},
        images=("../images",),
        headerless=True,
    ),
)
