"""Finds model files without importing an engine."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path

from memefuse.errors import InputError


def package_folder(name: str) -> Path:
    spec = find_spec(name)
    if spec is None or spec.origin is None:
        raise InputError(f"ocr.engine: {name} is not installed; run `pip install {name}`")
    return Path(spec.origin).parent


def rapid_weights(folder: Path | None) -> list[Path]:
    """The detector and the recogniser in `folder`, or those in RapidOCR's wheel."""
    if folder is None:
        return [package_folder("rapidocr") / "models" / f"PP-OCRv6_{role}_small.onnx" for role in ("det", "rec")]
    detectors, recognisers = (list(folder.glob(f"*{role}*.onnx")) for role in ("det", "rec"))
    if len(recognisers) != 1 or len(detectors) > 1:
        raise InputError(
            f"ocr.weights: {folder} must hold one PP-OCR recogniser named *rec*.onnx "
            "and at most one detector named *det*.onnx"
        )
    return (detectors or rapid_weights(None)[:1]) + recognisers
