"""MAMI's submission format: no header, tabs, a file name, then 0 or 1 for the main label and each subtype."""

from __future__ import annotations

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from memefuse.errors import InputError
from memefuse.scores import task_b_f1, two_class_f1


def write_answer(path: Path, ids: Sequence[str], decided: np.ndarray) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = ([name, *row] for name, row in zip(ids, decided.astype(int).tolist(), strict=True))
        csv.writer(file, delimiter="\t", lineterminator="\n").writerows(rows)


def read_answer(path: Path) -> dict[str, list[int]]:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot read {path} as UTF-8 text: {error}") from error
    rows: dict[str, list[int]] = {}
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        name, *cells = (cell.strip() for cell in next(csv.reader([line.strip()], delimiter="\t")))
        width = len(next(iter(rows.values()), cells))
        if not cells or len(cells) != width or set(cells) - {"0", "1"}:
            raise InputError(f"{path} line {number}: expected a file name and {width or 'some'} tab-separated 0s or 1s")
        if name in rows:
            raise InputError(f"{path} line {number}: {name} is listed twice")
        rows[name] = [int(cell) for cell in cells]
    if not rows:
        raise InputError(f"{path} is empty")
    return rows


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
