"""Real projects under real DVC, on drawn data and small pretrained models."""

import csv
import json
import random
import re
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

import memefuse
from memefuse.params.files import overlay, read_yaml, write_yaml
from memefuse.project import dvc, init

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
SMALL = {
    f"{voter}.{key}": value
    for voter in ("bert", "uniter")
    for key, value in {"model": MINILM, "frozen_layers": 4, "training.batch_size": 8, "training.min_steps": 30}.items()
} | {"voters": ["xgboost", "bert", "uniter"], "xgboost.n_estimators": 40, "msc.steps": 20, "ocr.engine": "none"}
WORDS = {"red": "hot fire", "blue": "cold water", "green": "fresh grass"}


def draw(path, colours, seed):
    rng = random.Random(seed)
    image = Image.new("RGB", (96, 96), "white")
    for colour in colours:
        x, y = rng.randrange(45), rng.randrange(45)
        ImageDraw.Draw(image).ellipse([x, y, x + 50, y + 50], fill=colour)
    image.putpixel((seed % 96, 95 - seed // 96), (0, 0, 0))
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)


def colour_data(folder, kind, sizes=(("train", 48), ("dev", 18), ("test", 18), ("unlabelled", 12))):
    """Discs whose colours are the labels, with captions that agree. The images lie outside the tables' folder."""
    names, number = list(WORDS), 0
    (folder / "tables").mkdir(parents=True)
    for split, size in sizes:
        rows = []
        for _ in range(size):
            number += 1
            colours = (
                [c for bit, c in enumerate(names) if number >> bit & 1] if kind == "multilabel" else [names[number % 3]]
            )
            draw(folder / f"pictures/{number}.png", colours, number)
            text = " ".join(WORDS[colour] for colour in colours) + f" on day {number}"
            row = {"id": f"{number:03}", "image": f"../pictures/{number}.png", "text": text}
            row["label"] = "|".join(colours) or "none"
            if kind == "binary":
                row |= (
                    {"label": "not vivid", "subtypes": ""}
                    if colours == ["blue"]
                    else {"label": "vivid", "subtypes": colours[0]}
                )
            rows.append(row | dict.fromkeys(row.keys() - {"id", "image", "text"}, "") if split == "unlabelled" else row)
        write_rows(folder / f"tables/{split}.csv", rows)
    return folder / "tables"


def read_rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write_rows(path, rows):
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


@contextmanager
def restored(*paths):
    before = {path: path.read_bytes() for path in paths}
    try:
        yield
    finally:
        for path, content in before.items():
            path.write_bytes(content)


class Project:
    def __init__(self, folder: Path, data=None, recipe=None, changes=None):
        self.folder, self.data = folder, data
        init(folder, data, recipe, changes)

    def __truediv__(self, name):
        return self.folder / name

    def dvc(self, *arguments):
        run = dvc(arguments, self.folder, quiet=True)
        assert run.returncode == 0, run.stdout + run.stderr
        self.output = run.stdout + run.stderr
        return run.stdout

    def repro(self, *targets):
        """The stages that ran, apart from `plan`, which always does."""
        return set(re.findall(r"Running stage '(.+)'", self.dvc("repro", *targets))) - {"plan"}

    def fails(self, *targets):
        run = dvc(["repro", *targets], self.folder, quiet=True)
        assert run.returncode and "Traceback" not in run.stderr, run.stderr
        return next(line for line in run.stderr.splitlines() if line.startswith("error: "))

    @contextmanager
    def changed(self, changes):
        with restored(self / "params.yaml"):
            write_yaml(overlay(read_yaml(self / "params.yaml"), changes), self / "params.yaml")
            yield

    def metrics(self):
        return json.loads((self / "reports/metrics.json").read_text())

    def predictions(self):
        return pd.read_csv(self / "reports/predictions.csv", dtype={"id": str}).set_index("id")

    def assert_bundle_agrees(self, within=0.005, **options):
        """The test rows get the pipeline's answers from the bundle: together, shuffled and alone."""
        model, rows = memefuse.load(self / "models/bundle", **options), read_rows(self.data / "test.csv")
        for batch in (rows, random.Random(0).sample(rows, 7), rows[:1], rows[5:6]):
            found = model.predict([self.data / row["image"] for row in batch], [row["text"] for row in batch])
            expected = self.predictions().loc[[row["id"] for row in batch]]
            assert found.label.tolist() == expected.label.tolist()
            for column in expected.filter(like="score"):
                np.testing.assert_allclose(found[column], expected[column], atol=within, err_msg=column)
