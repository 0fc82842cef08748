"""Small made-up data sets."""

import csv
import json
from pathlib import Path

import numpy as np
from PIL import Image

from memefuse.params.sections import DataParams


def picture(path: Path, seed: int, size: int = 16) -> Path:
    """Coloured blocks that depend on the seed alone."""
    path.parent.mkdir(parents=True, exist_ok=True)
    blocks = np.random.default_rng(seed).integers(0, 256, (8, 8, 3), dtype=np.uint8)
    Image.fromarray(blocks).resize((size, size), Image.Resampling.NEAREST).save(path)
    return path


def pictures(folder: Path, names, first_seed: int = 0) -> None:
    for seed, name in enumerate(names, first_seed):
        picture(folder / name, seed)


def table(path: Path, rows, delimiter: str = ",") -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)
    return path


def objects(path: Path, rows) -> Path:
    """JSON Lines for .jsonl, else an array."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(map(json.dumps, rows)) if path.suffix == ".jsonl" else json.dumps(rows, indent=1))
    return path


def plain(folder: Path, labels, name: str = "train.csv", first: int = 0) -> Path:
    """A table with a row, and an image numbered from `first`, for each label."""
    rows = [(f"{number}.png", f"text {number}", label) for number, label in enumerate(labels, first)]
    pictures(folder, [row[0] for row in rows], first)
    return table(folder / name, [("image", "text", "label"), *rows])


def undrawn(path: Path, **settings) -> DataParams:
    """Params under which the splits stay as given."""
    return DataParams.model_validate({"path": str(path), "dev_fraction": 0.0, "test_fraction": 0.0} | settings)


def by_id(prepared) -> dict:
    """Each row's split and targets, with None for unknown."""
    targets = prepared.labels.filter(regex=r"^y\d").to_numpy().tolist()
    rows = zip(prepared.labels.id, prepared.labels.split, targets, strict=True)
    return {name: (split, *(None if np.isnan(y) else y for y in ys)) for name, split, ys in rows}
