"""Arrays of any shape as parquet columns, keyed by id."""

from __future__ import annotations

import json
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
            found = arrays(rows)
            table = pa.table({"id": pa.array(ids[rows], pa.string())} | {k: _column(v) for k, v in found.items()})
            layouts = {name: json.dumps([array.dtype.str, array.shape[1:]]) for name, array in found.items()}
            table = table.replace_schema_metadata(layouts)
            plain = {"compression": "none", "use_dictionary": False, "write_statistics": False}  # floats do not shrink
            writer = writer or stack.enter_context(pq.ParquetWriter(fresh(path), table.schema, **plain))
            writer.write_table(table)


def write_whole(path: Path, ids: Sequence[str], arrays: dict[str, np.ndarray]) -> None:
    write_arrays(path, ids, lambda rows: {name: array[rows] for name, array in arrays.items()})


def _column(array: np.ndarray) -> pa.Array:
    if array.ndim > 2:  # as bytes, which parquet writes many times as fast as nested lists
        buffer = pa.py_buffer(np.ascontiguousarray(array))
        return pa.Array.from_buffers(pa.binary(array[0].nbytes), len(array), [None, buffer])
    column = pa.array(array.ravel())
    return pa.FixedSizeListArray.from_arrays(column, array.shape[1]) if array.ndim == 2 else column


def _values(column: pa.Array, dtype: str, shape: list[int]) -> np.ndarray:
    if len(shape) > 1:
        return np.frombuffer(column.buffers()[1], (dtype, shape), len(column), column.offset * column.type.byte_width)
    return (column.flatten() if shape else column).to_numpy(zero_copy_only=False).reshape(len(column), *shape)


def read_ids(path: Path) -> list[str]:
    return pq.ParquetFile(path).read(["id"])["id"].to_pylist()


def read_arrays(path: Path, ids: Sequence[str], columns: list[str] | None = None) -> dict[str, np.ndarray]:
    """The columns in the order of `ids`, with NaN or "" for an id that the file lacks."""
    file = pq.ParquetFile(path)
    row_of = {name: row for row, name in enumerate(ids)}
    place = np.array([row_of[name] for name in read_ids(path)])
    arrays: dict[str, np.ndarray] = {}
    for name in columns or file.schema_arrow.names[1:]:
        start, (dtype, shape) = 0, json.loads(file.schema_arrow.metadata[name.encode()])
        arrays[name] = np.full((len(ids), *shape), {"f": np.nan, "O": "", "U": ""}.get(np.dtype(dtype).kind, 0), dtype)
        for batch in file.iter_batches(ROW_GROUP, columns=[name]):
            arrays[name][place[start : start + len(batch)]] = _values(batch[name], dtype, shape)
            start += len(batch)
    return arrays
