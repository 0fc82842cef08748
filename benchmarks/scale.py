"""Time and peak memory of the stages that read images, at `rows` distinct pairs and at a tenth of that."""

from __future__ import annotations

from pathlib import Path

import pandas as pd
from PIL import Image

from benchmarks.commands import cold, measured
from memefuse.data.prepare import prepare
from memefuse.params.files import check_params
from memefuse.project import init

OCR_SHARE = 100  # one row in this many has no text


def write_table(content: pd.DataFrame, rows: int, folder: Path) -> None:
    """The pictures again and again, each copy with another trailer, so that no hash or text repeats."""
    (folder / "images").mkdir(parents=True, exist_ok=True)
    table = content.iloc[[n % len(content) for n in range(rows)]].reset_index(drop=True)
    for n, path in enumerate(table.image):
        (folder / f"images/{n}.jpg").write_bytes(Path(path).read_bytes() + str(n).encode())
    texts = (table.index.astype(str) + " " + table.text).mask(table.index % OCR_SHARE == 0)
    columns = {"image": [f"images/{n}.jpg" for n in table.index], "text": texts, "label": table.index % 2}
    pd.DataFrame(columns).to_csv(folder / "train.csv", index=False)


def run(data: Path, rows: int = 35_000, model: str = "ViT-B-32-quickgelu") -> dict:
    content, result = prepare(check_params({"data.path": str(data.resolve())}).data, None).content, {}
    content = content[[bool(path) and Image.open(path).format == "JPEG" for path in content.image]]
    with cold() as scratch:
        init(scratch / "model", recipe_name="fast", changes={"demo.rows": 60, "clip.model": model})
        measured(scratch / "model", "run")
        for size in (rows // 10, rows):
            with cold() as folder:
                write_table(content, size, folder / "data")
                init(project := folder / "project", folder / "data", "fast", {"clip.model": model})
                figures = {stage: measured(project, "run", stage) for stage in ("prepare", "ocr", "embed")}
                bundle = ["--model", scratch / "model/models/bundle", "--out", "out.csv"]
                figures["predict"] = measured(project, "predict", folder / "data/train.csv", *bundle)
                write_table(content, size * 101 // 100, folder / "data")
                figures["1% more"] = measured(project, "run", "embed")
                result |= {f"{size}: {work}, {k}": v for work, found in figures.items() for k, v in found.items()}
    return result
