"""What a user waits for: one meme, many memes, the help, and `dvc repro` with nothing to do. Medians, in seconds."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import pandas as pd

import memefuse
from benchmarks.clock import timed
from memefuse.pipeline.files import BUNDLE, CONTENT


def run(data: Path, rows: int = 500) -> dict:
    content = pd.read_parquet(data / CONTENT).query("image != '' and text != ''").tail(rows)

    def command(*arguments: object) -> float:
        line = [Path(sys.executable).with_name("memefuse"), *map(str, arguments)]
        return median(timed(lambda: subprocess.run(line, cwd=data, capture_output=True, check=True))[0] for _ in "123")

    with tempfile.TemporaryDirectory() as scratch:
        content[["image", "text"]].head(1).to_csv(table := Path(scratch) / "one.csv", index=False)
        result = {"--help": command("--help"), "nothing to do": command("run")}
        result |= {"command, one meme": command("predict", table)}
        result |= {"command, one meme, OCR": command("predict", content.image.iloc[0])}
    model = memefuse.load(data / BUNDLE)
    alone = [timed(lambda row=row: model.predict(row.image, row.text))[0] for row in content.head(60).itertuples()]
    together, _ = timed(lambda: model.predict(content.image, content.text))
    return result | {"Python, one meme": median(alone), "Python, memes a second": len(content) / together}
