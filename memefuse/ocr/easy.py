"""EasyOCR."""

from __future__ import annotations

import os
from itertools import product
from pathlib import Path
from unittest.mock import patch
from zipfile import BadZipFile

import easyocr
import numpy as np
from easyocr import config
from easyocr.utils import calculate_md5, download_and_unzip
from PIL import Image

from memefuse.errors import InputError
from memefuse.ocr.lines import Line
from memefuse.ocr.tiles import tiles

CANVAS, MARGIN = 2560, 320  # EasyOCR shrinks what is longer than its canvas


def easy_weights(codes: list[str], folder: Path | None) -> list[Path]:
    """The verified detector and recogniser in `folder`, or in EasyOCR's own, which alone is filled by download."""
    script = easyocr.Reader(codes, gpu=False, detector=False, recognizer=False, verbose=False).model_lang
    newest_first = [*config.recognition_models["gen2"].values(), *config.recognition_models["gen1"].values()]
    recogniser = next(model for model in newest_first if model["model_script"] == script)
    home = folder or Path(config.MODULE_PATH) / "model"
    models = {home / model["filename"]: model for model in (config.detection_models["craft"], recogniser)}
    # The files are pickles, so only the published ones may be loaded.
    if urls := [model["url"] for path, model in models.items() if not _obtain(path, model, download=folder is None)]:
        raise InputError(
            f"EasyOCR's weights in {home} are missing or not the published ones; download {' and '.join(urls)} "
            "and unzip there, or set ocr.engine to rapidocr"
        )
    return list(models)


def _obtain(path: Path, model: dict[str, str], download: bool) -> bool:
    if download and not path.exists():
        try:
            download_and_unzip(model["url"], path.name, str(path.parent), verbose=False)
        except (OSError, BadZipFile):
            return False
    return path.is_file() and calculate_md5(path) == model["md5sum"]


class EasyEngine:
    def __init__(self, weights: list[Path], codes: list[str], device: str) -> None:
        # EasyOCR asks torch.load to run whatever its files hold. This variable overrules it.
        with patch.dict(os.environ, TORCH_FORCE_WEIGHTS_ONLY_LOAD="1", TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD="0"):
            self._reader = easyocr.Reader(
                codes,
                gpu=True if device == "auto" else device,
                model_storage_directory=str(weights[0].parent),
                download_enabled=False,
                verbose=False,
            )

    def lines(self, image: Image.Image) -> list[Line]:
        size = max(CANVAS, 2 * min(image.size))  # only strips are tiled
        rows, columns = (list(tiles(side, size, MARGIN)) for side in (image.height, image.width))
        # Where a seam may cut across a line, its words stay apart, so that each falls into one tile's core.
        options = {"width_ths": 0.0} if len(columns) > 1 else {}
        found = []
        for (y, y_core), (x, x_core) in product(rows, columns):
            pixels = np.asarray(image.crop((x.start, y.start, x.stop, y.stop)))
            for box, text, confidence in self._reader.readtext(pixels, **options):
                across, down = np.mean(box, axis=0)
                if x_core.start <= across < x_core.stop and y_core.start <= down < y_core.stop:
                    # EasyOCR's confidence is the product of n characters' probabilities to the power 2 / sqrt(n).
                    doubt = 1 - confidence ** (0.5 / max(1, len(text)) ** 0.5)
                    found.append(Line.at(np.add(box, (x.start, y.start)), text.strip(), doubt))
        return found
