"""RapidOCR's PP-OCR models on OpenVINO, one image to a core."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from rapidocr.ch_ppocr_det.utils import DBPostProcess
from rapidocr.utils.process_img import get_rotate_crop_image

from memefuse.errors import InputError
from memefuse.ocr.lines import Line, legible
from memefuse.ocr.tiles import tiles

# Importing openvino sends a usage event, and no setting of a process stops it. Without this package it uses a stub.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import openvino as ov  # noqa: E402

DETECT_SIDE = 448  # the detector sees as many pixels as a square of this side has,
STRIP_SIDE = 320  # but a long strip stays this broad
SMALL_PRINT = 18  # lines lower than this in the detector's pixels call for a closer look at a large image
DETECT_TILE, DETECT_MARGIN, DETECT_STRIDE = 768, 64, 32
LINE_HEIGHT, LINE_TILE, LINE_MARGIN, FRAME_WIDTH = 48, 3200, 160, 8
SPACE_PROBABILITY = 0.05

# One for the process. Each core swaps in a signal stack, and several that end out of order leave a freed one in place,
# on which the next signal, such as Ctrl-C, crashes.
CORE = ov.Core()

Run = Callable[[np.ndarray], np.ndarray]


class RapidEngine:
    def __init__(self, weights: list[Path], workers: int) -> None:
        cv2.setNumThreads(1)
        self._detector, _ = _compile(weights[0], workers)
        self._recogniser, characters = _compile(weights[1], workers)
        if not characters:
            raise InputError(f"{weights[1]} has no character list; use a recogniser as RapidOCR publishes it")
        self._characters = np.array(["", *characters, " "])  # CTC's blank comes first
        self._boxes = DBPostProcess(box_thresh=0.5, max_candidates=100_000, unclip_ratio=1.6, use_dilation=True)
        # Two threads that make OpenVINO's first call together deadlock, between a C++ initialiser and the GIL.
        _runner(self._detector)(np.zeros((DETECT_STRIDE, DETECT_STRIDE, 3), np.uint8))

    def lines(self, image: Image.Image) -> list[Line]:
        scale = min(2, max(DETECT_SIDE / math.sqrt(image.width * image.height), min(1, STRIP_SIDE / min(image.size))))
        lines = self._read(image, scale)
        if scale < 0.5:  # shrunk this far, small print vanishes or runs together
            kept, unreadable = legible(lines)
            if unreadable or not kept or np.median([line.height for line in kept]) * scale < SMALL_PRINT:
                return max(lines, self._read(image, min(1, 3 * scale)), key=_letters)
        return lines

    def _read(self, image: Image.Image, scale: float) -> list[Line]:
        boxes, run = self._detect(image, scale), _runner(self._recogniser)
        return [Line.at(box, *decode(_frames(run, _crop(image, box)), self._characters)) for box in boxes]

    def _detect(self, image: Image.Image, scale: float) -> np.ndarray:
        """The corners of each line. Tiles are joined before the boxes are drawn, so that no seam cuts a line."""
        width, height = (max(1, round(side * scale / DETECT_STRIDE)) * DETECT_STRIDE for side in image.size)
        pixels = np.asarray(image.resize((width, height), Image.Resampling.BILINEAR))
        run = _runner(self._detector)
        rows, columns = (list(tiles(side, DETECT_TILE, DETECT_MARGIN)) for side in (height, width))
        ink = np.block([[run(pixels[y, x])[0, y_core, x_core].copy() for x, x_core in columns] for y, y_core in rows])
        return self._boxes(ink[None, None], (image.height, image.width))[0]


def decode(frames: np.ndarray, characters: np.ndarray) -> tuple[str, float]:
    """Greedy CTC decoding of (best character, its probability, the probability of a space) frames: text and doubt.

    In tightly set capitals a space narrowly loses to the blank, so a blank with any real chance of being one is one.
    """
    best, probability, space = frames[:, 0].astype(int), frames[:, 1], frames[:, 2]
    blank, gap = best == 0, best == len(characters) - 1
    best[blank & (space > SPACE_PROBABILITY)] = len(characters) - 1
    words = "".join(characters[best[np.diff(best, prepend=0) != 0]]).split()
    # A foreign letter is skipped rather than misread, which shows as doubt in the blank frames.
    mistakes = (1 - probability - space * blank)[~gap].clip(0).sum()
    return " ".join(words), float(mistakes) / max(1, sum(map(len, words)))


def _letters(lines: list[Line]) -> int:
    return sum(len(line.text) for line in legible(lines)[0])


def _crop(image: Image.Image, box: np.ndarray) -> np.ndarray:
    """The line, level and at the recogniser's height."""
    (left, top), (right, bottom) = box.min(0).astype(int).tolist(), box.max(0).astype(int).tolist()
    patch = np.asarray(image.crop((left, top, right + 1, bottom + 1)))
    line = get_rotate_crop_image(patch, box - box.min(0))
    width = math.ceil(line.shape[1] / line.shape[0] * LINE_HEIGHT / 16) * 16
    return cv2.resize(line, (max(width, 32), LINE_HEIGHT))


def _frames(run: Run, line: np.ndarray) -> np.ndarray:
    frames = []
    for tile, core in tiles(line.shape[1], LINE_TILE, LINE_MARGIN):
        scores = run(line[:, tile])[core.start // FRAME_WIDTH : core.stop // FRAME_WIDTH]  # (frames, characters)
        frames.append(np.column_stack([scores.argmax(1), scores.max(1), scores[:, -1]]))
    return np.concatenate(frames)


def _compile(path: Path, workers: int) -> tuple[ov.CompiledModel, list[str]]:
    """The model, with one single-threaded stream for each worker, and the characters that its file lists."""
    try:
        model = CORE.read_model(path)
    except RuntimeError as error:
        raise InputError(f"{path} is not a readable ONNX model; copy it again") from error
    native_bf16 = CORE.get_property("CPU", "INFERENCE_PRECISION_HINT") == ov.Type.bf16
    config = {
        "INFERENCE_PRECISION_HINT": "bf16" if native_bf16 else "f32",  # never ARM's default, f16, which can overflow
        "NUM_STREAMS": str(workers),
        "INFERENCE_NUM_THREADS": workers,
        "ENABLE_CPU_PINNING": False,
    }
    key = ["framework", "character"]
    characters = model.get_rt_info(key).astype(str).splitlines() if model.has_rt_info(key) else []
    return CORE.compile_model(model, "CPU", config), characters


def _runner(model: ov.CompiledModel) -> Run:
    """Runs `model` on one RGB array, for one thread. Each call overwrites the result of the last."""
    request = model.create_infer_request()

    def run(pixels: np.ndarray) -> np.ndarray:
        bgr = pixels.transpose(2, 0, 1)[None, ::-1].astype(np.float32, order="C")
        return request.infer(bgr / 127.5 - 1, share_inputs=True, share_outputs=True)[0][0]

    return run
