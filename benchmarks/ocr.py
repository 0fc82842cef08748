"""OCR's word F1 and rate on SemEval-2021's test memes, beside RapidOCR as it comes (which needs onnxruntime)."""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from benchmarks.clock import timed
from memefuse.ocr.reader import Reader
from memefuse.params.sections import OcrParams, RuntimeParams

Read = Callable[[list[Path]], list[str]]


def words(text: str) -> Counter[str]:
    return Counter(re.findall(r"[^\W_]+", re.sub("['\u2019]", "", text.lower())))


def word_f1(texts: list[str], truths: list[str]) -> float:
    """Of each image's bag of words, summed over the images; case and punctuation aside."""
    pairs = [(words(text), words(truth)) for text, truth in zip(texts, truths, strict=True)]
    return 2 * sum((a & b).total() for a, b in pairs) / sum(a.total() + b.total() for a, b in pairs)


def ours() -> Read:
    return Reader(OcrParams(engine="rapidocr", languages=None, weights=None), ["en"], RuntimeParams()).read


def baseline() -> Read:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # onnxruntime reports to Microsoft unless this is set before its import
    from rapidocr import RapidOCR

    engine = RapidOCR(params={"Global.log_level": "error"})
    return lambda paths: ["\n".join(engine(path).txts or ()) for path in paths]


def run(data: Path, rows: int | None = None, split: str = "test") -> dict:
    """Rates are images a second from file to text, without the cache, once a first image has loaded the models."""
    folder = data / f"{split}_set_task3"
    memes = json.loads((folder / f"{folder.name}.txt").read_text(encoding="utf-8"))[:rows]
    paths, truths = [folder / meme["image"] for meme in memes], [meme["text"] for meme in memes]
    result: dict = {"rows": len(memes)}
    for prefix, load in (("", ours), ("baseline_", baseline)):
        read = load()
        read(paths[:1])
        seconds, texts = timed(lambda: read(paths))  # noqa: B023
        result[f"{prefix}rate"] = len(paths) / seconds
        result[f"{prefix}word_f1"] = word_f1(texts, truths)
    return result | {"ratio": result["rate"] / result["baseline_rate"]}
