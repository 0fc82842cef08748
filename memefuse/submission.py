"""MAMI's submission format: no header, tabs, a file name, then 0 or 1 for the main label and each subtype."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from memefuse.data.tables import read_text
from memefuse.errors import InputError
from memefuse.scores import task_b_f1, two_class_f1

FLAG = re.compile(r"[01](\.0*)?([eE][+-]?0+)?")  # pandas and NumPy often write labels as floats


def write_answer(path: Path, ids: Sequence[str], decided: np.ndarray) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = ([name, *row] for name, row in zip(ids, decided.astype(int).tolist(), strict=True))
        csv.writer(file, delimiter="\t", lineterminator="\n").writerows(rows)


def read_answer(path: Path) -> dict[str, list[int]]:
    """A header or another separator is refused: the submission format has neither."""
    rows: dict[str, list[int]] = {}
    for where, (name, *cells) in _records(path):
        if not name or not cells:
            raise InputError(f"{where}: expected a file name, then 0 or 1 for each label, with tabs between them")
        for odd in [cell for cell in cells if not FLAG.fullmatch(cell)][:1]:
            raise InputError(f"{where}: a label is {odd[:40]!r}; each must be 0 or 1, and the file has no header")
        if len(cells) != (width := len(next(iter(rows.values()), cells))):
            raise InputError(f"{where}: {len(cells)} labels, where the first row has {width}")
        if name in rows:
            raise InputError(f"{where}: {name} is listed twice")
        rows[name] = [int(cell[0]) for cell in cells]
    if not rows:
        raise InputError(f"{path} is empty")
    return rows


def _records(path: Path) -> Iterator[tuple[str, list[str]]]:
    """The place and the cells of each row that has any, without the blank ones at its end."""
    reader, line = csv.reader(io.StringIO(read_text(path)), delimiter="\t", strict=True), 1
    try:
        for record in reader:
            cells = [cell.strip() for cell in record]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield f"{path}, line {line}", cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: broken quotes ({error})") from error


def score_answer(truth_file: Path, answer_file: Path) -> tuple[float, float | None]:
    """The official scores of sub-tasks A and B. Rows are matched by name; an answer of one column has no B."""
    truth, answer = read_answer(truth_file), read_answer(answer_file)
    for odd in sorted(truth.keys() ^ answer.keys())[:1]:
        raise InputError(f"{odd} is in {truth_file if odd in truth else answer_file} but not in the other file")
    y, decided = np.array(list(truth.values())), np.array([answer[name] for name in truth])
    if decided.shape[1] not in (1, y.shape[1]):
        raise InputError(f"{answer_file} has {decided.shape[1]} labels a row, and {truth_file} has {y.shape[1]}")
    b = task_b_f1(y[:, 1:], decided[:, 1:]) if decided.shape[1] > 1 else None
    return float(two_class_f1(y[:, 0], decided[:, 0])), b
