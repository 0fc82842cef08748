"""Arrays of any shape as parquet columns, keyed by id."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from memefuse.pipeline.stage import fresh

ROW_GROUP = 4096


def write_arrays(path: Path, ids: Sequence[str], arrays: Callable[[slice], dict[str, np.ndarray]]) -> None:
    """`arrays` gives the columns for a stretch of rows, so that they are never all in memory."""
    with ExitStack() as stack:
        writer = None
        for start in range(0, len(ids), ROW_GROUP):
            rows = slice(start, start + ROW_GROUP)
            columns = {name: _column(array) for name, array in arrays(rows).items()}
            table = pa.table({"id": pa.array(ids[rows], pa.string()), **columns})
            plain = {"compression": "none", "use_dictionary": False, "write_statistics": False}  # floats do not shrink
            writer = writer or stack.enter_context(pq.ParquetWriter(fresh(path), table.schema, **plain))
            writer.write_table(table)


def write_whole(path: Path, ids: Sequence[str], arrays: dict[str, np.ndarray]) -> None:
    write_arrays(path, ids, lambda rows: {name: array[rows] for name, array in arrays.items()})


def _column(array: np.ndarray) -> pa.Array:
    column = pa.array(array.ravel())
    for size in reversed(array.shape[1:]):
        column = pa.FixedSizeListArray.from_arrays(column, size)
    return column


def read_ids(path: Path) -> list[str]:
    return pq.ParquetFile(path).read(["id"])["id"].to_pylist()


def read_arrays(path: Path, ids: Sequence[str], columns: list[str] | None = None) -> dict[str, np.ndarray]:
    """The columns in the order of `ids`, with NaN or "" for an id that the file lacks."""
    file = pq.ParquetFile(path)
    row_of = {name: row for row, name in enumerate(ids)}
    place = np.array([row_of[name] for name in read_ids(path)])
    arrays: dict[str, np.ndarray] = {}
    for name in columns or file.schema_arrow.names[1:]:
        start = 0
        for batch in file.iter_batches(ROW_GROUP, columns=[name]):
            column, shape = batch[name], []
            while pa.types.is_fixed_size_list(column.type):
                shape.append(column.type.list_size)
                column = column.flatten()
            values = column.to_numpy(zero_copy_only=False).reshape(len(batch), *shape)
            if name not in arrays:
                blank = {"f": np.nan, "O": ""}.get(values.dtype.kind, 0)
                arrays[name] = np.full((len(ids), *shape), blank, values.dtype)
            arrays[name][place[start : start + len(batch)]] = values
            start += len(batch)
    return arrays
