"""Table files as people save them, read into cells of text; and the one CSV writer."""

from __future__ import annotations

import csv
import io
import json
import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from memefuse.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Cell = str | tuple[str, ...]  # JSON and parquet also have lists
Record = tuple[int, Sequence[Cell]]  # the row's number as an editor shows it, and its cells

WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}
TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".parquet", *WORKBOOKS}
SEPARATORS = "\t,;|"
HEADER_WITHIN = 30  # rows
QUOTED_CELL = re.compile(r'(?<![^\t\n])"((?:[^"]|"")*+)"(?![^\t\n])')
IMAGE_NAME = r"(?i)\.(jpe?g|png|webp|gif|bmp|tiff?|avif|heic)"
FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?\d+)?")


@dataclass
class Table:
    path: Path
    header: list[str]  # the positions, from 0, where the file has no header
    records: list[Record]
    unread: tuple[str, ...] = ()  # a workbook's other sheets


def fold(name: object) -> str:
    """What is left of a name without its letter case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def column_key(name: object) -> str:
    return re.sub(r"[ _-]", "", fold(name))


def read_table(path: Path, names: Collection[str], headerless: bool = False) -> Table:
    """The header is the early row with most of `names` (column keys). With `headerless`, the file may have none."""
    suffix = path.suffix.lower()
    if suffix in WORKBOOKS or suffix == ".parquet":
        try:
            return _parquet(path) if suffix == ".parquet" else _workbook(path, names, headerless)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # each library has its own errors for a damaged file
            raise InputError(f"{path}: cannot be read as {suffix[1:]}: {' '.join(str(error).split())}") from error
    text = read_text(path)
    if suffix in (".json", ".jsonl", ".ndjson") or re.match(r'\s*(\[\s*\{|\{\s*")', text):
        return _json(path, text)
    return _delimited(path, text, names, headerless)


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8; save the file as UTF-8") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def write_csv(frame: pd.DataFrame, target: str | os.PathLike[str] | TextIO, header: bool = True) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe. Without `header`, it appends."""
    safe = frame.rename(columns=_defused)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufmM":
            safe.isetitem(position, frame.iloc[:, position].astype(object).map(_defused))
    mode = "w" if header else "a"
    safe.to_csv(target, header=header, index=False, mode=mode, encoding="utf-8", errors="replace", lineterminator="\n")


def _defused(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    prefix = "'" if FORMULA.match(cell) and not NUMBER.fullmatch(cell) else ""
    return prefix + re.sub(r"\r\n?", "\n", cell)  # a bare carriage return would start a new row


def cell_text(value: object) -> str:
    if isinstance(value, str):
        return value.strip() if value.isascii() else value.encode(errors="replace").decode().strip()
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def _cell(value: object) -> Cell:
    if isinstance(value, dict) and isinstance(value.get("bytes"), bytes):
        return "(a picture inside the table; save it as a file)"
    return tuple(map(cell_text, value)) if isinstance(value, list) else cell_text(value)


def _find_header(rows: Iterable[Sequence[Cell]], names: Collection[str]) -> tuple[int, int]:
    """How many names the likeliest header has, and its position."""
    counts = [len({column_key(cell) for cell in cells if len(cell) < 200}.intersection(names)) for cells in rows]
    return max(counts, default=0), counts.index(max(counts)) if counts else 0


def _grid(path: Path, rows: list[Record], names: Collection[str], headerless: bool) -> Table:
    rows = [row for row in rows if any(row[1])]
    if not rows:
        raise InputError(f"{path}: the table is empty")
    found, start = _find_header((cells for _, cells in rows[: 1 if headerless else HEADER_WITHIN]), names)
    if headerless and not found:
        header, body = [str(position) for position in range(len(rows[0][1]))], rows
    else:
        header = [str(cell) for cell in rows[start][1]]
        body = [row for row in rows[start + 1 :] if row[1] != header]  # joined files repeat their header
    width = max(position for position, name in enumerate(header) if name) + 1
    for number, cells in body:
        if len(cells) < width or any(cells[len(header) :]):
            raise InputError(
                f"{path}, row {number}: {len(cells)} cells where the table has {width} columns; "
                "add the missing cells, or put quotes around text that holds the separator or a line break"
            )
    return Table(path, header[:width], body)


def _delimited(path: Path, text: str, names: Collection[str], headerless: bool) -> Table:
    if "\0" in text:
        raise InputError(f"{path}: not a text table; save the file as UTF-8")
    lines = [line[:20_000] for line in text.split("\n", 10 * HEADER_WITHIN)[:-1] or [text] if line.strip()]

    def fit(separator: str) -> tuple[int, int]:
        rows = [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines[:HEADER_WITHIN]]
        return _find_header(rows[:1] if headerless else rows, names)[0], sum(len(row) > 1 for row in rows)

    separator = max(SEPARATORS, key=fit)
    quoting: Any = csv.QUOTE_NONE if separator == "\t" and not _quotes_are_syntax(text) else csv.QUOTE_MINIMAL
    csv.field_size_limit(max(csv.field_size_limit(), 1 << 24))
    reader = csv.reader(io.StringIO(text), delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True)
    rows: list[Record] = []
    number = 1
    try:
        for cells in reader:
            if reader.line_num > number and _holds_rows(cells, separator):
                raise InputError(
                    f"{path}, row {number}: a quote at the start of a text runs on to row {reader.line_num}, "
                    'and swallows the rows between; put quotes around both texts, and write a quote inside as ""'
                )
            rows.append((number, [cell.strip() for cell in cells]))
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f'{path}, row {number}: broken quotes ({error}); write a quote inside a cell as ""') from error
    return _grid(path, rows, names, headerless)


def _holds_rows(cells: list[str], separator: str) -> bool:
    """Whether the lines of a record are each a whole row, and its quoted cell names an image."""
    lines, named = separator.join(cells).split("\n"), IMAGE_NAME + re.escape(separator)
    whole = all(line.count(separator) >= len(cells) - 1 for line in lines if line)
    return whole and any("\n" in cell and re.search(named, cell) for cell in cells)


def _quotes_are_syntax(text: str) -> bool:
    """Whether a tab-separated file was written with CSV's quoting. Many have none, and their quotes are text."""
    cells = QUOTED_CELL.findall(text)
    if '"' in QUOTED_CELL.sub("", text) or any("\t" in cell and "\n" in cell for cell in cells):
        return False
    return text.lstrip().startswith('"') or any(re.search(r'["\t\n,]|^$', cell) for cell in cells)


def _workbook(path: Path, names: Collection[str], headerless: bool) -> Table:
    from python_calamine import CalamineWorkbook

    sheets: dict[str, list[Record]] = {}
    with CalamineWorkbook.from_path(path) as book:
        for name in book.sheet_names:
            rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            sheets[name] = [(number, [cell_text(cell) for cell in row]) for number, row in enumerate(rows, 1)]
    found = {name: _find_header((row[1] for row in rows[:HEADER_WITHIN]), names)[0] for name, rows in sheets.items()}
    best = [name for name in sheets if found[name] >= min(2, max(found.values()))]
    if len(best) > 1 and found[best[0]]:
        raise InputError(f"{path}: the sheets {', '.join(best)} each hold a table; save each as a file of its own")
    unread = (name for name, rows in sheets.items() if name != best[0] and any(any(cells) for _, cells in rows))
    return replace(_grid(path, sheets[best[0]], names, headerless), unread=tuple(unread))


def _parquet(path: Path) -> Table:
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        return _objects(path, list(enumerate(file.read().to_pylist(), 1)))


def _json(path: Path, text: str) -> Table:
    decoder = json.JSONDecoder(parse_int=str, parse_constant=lambda _: None)
    gap = re.compile(r"\s*")
    values: list[tuple[int, Any]] = []
    line, previous, position = 1, 0, 0
    try:
        while (position := gap.match(text, position).end()) < len(text):  # type: ignore[union-attr]
            line += text.count("\n", previous, position)
            previous = position
            value, position = decoder.raw_decode(text, position)
            values.append((line, value))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON ({error.msg})") from error
    except RecursionError as error:
        raise InputError(f"{path}, line {line}: the JSON is nested too deeply") from error
    if len(values) == 1:  # an array, perhaps wrapped as in {"data": [...]}
        whole = values[0][1]
        inner = whole.values() if isinstance(whole, dict) else [whole]
        arrays = [value for value in inner if isinstance(value, list) and value and isinstance(value[0], dict)]
        if len(arrays) == 1:
            values = list(enumerate(arrays[0], 1))
        elif isinstance(whole, dict) and whole and all(isinstance(column, dict) and "0" in column for column in inner):
            rows = dict.fromkeys(row for column in inner for row in column)  # column by column, as pandas saves it
            values = [(n, {name: whole[name].get(row) for name in whole}) for n, row in enumerate(rows, 1)]
    return _objects(path, values)


def _objects(path: Path, objects: list[tuple[int, Any]]) -> Table:
    header: dict[str, None] = {}
    for number, row in objects:
        if not isinstance(row, dict):
            raise InputError(f'{path}, row {number}: expected an object, such as {{"image": "1.jpg", "label": "a"}}')
        header.update(dict.fromkeys(row))
    if not header:
        raise InputError(f"{path}: the table is empty")
    records: list[Record] = [(number, [_cell(row.get(name)) for name in header]) for number, row in objects]
    return Table(path, [cell_text(name) for name in header], [record for record in records if any(record[1])])
