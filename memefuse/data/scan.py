"""Looks at every image once: its hash, whether it decodes, and a perceptual hash."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from memefuse.cache import Store, digest
from memefuse.data import images
from memefuse.errors import InputError
from memefuse.parallel import batched, progress, threaded

SIDE, FREQUENCIES = 32, 12
LOOK_BITS = FREQUENCIES**2
COSINES = np.cos(np.pi * np.outer(np.arange(FREQUENCIES), np.arange(SIDE) + 0.5) / SIDE)


class Scan(NamedTuple):
    hash: str = ""  # of the file's bytes; "" where there is no usable image
    look: int = 0  # the perceptual hash
    problem: str = ""
    detail: str = ""


def scan(paths: Sequence[str], workers: int | None) -> list[Scan]:
    code = digest([Path(file).read_text(encoding="utf-8") for file in (images.__file__, __file__)])
    store = Store("scans", [code, version("pillow"), version("pillow-heif")])
    scans = {"": Scan(problem="missing image", detail="the row names no image")}
    distinct = [path for path in dict.fromkeys(paths) if path]
    with progress("checking images", len(distinct), "images") as bar:
        for batch in batched(distinct, 2048):
            hashed = threaded(lambda some: [_hash(path) for path in some], batched(batch, 32), workers)
            scans.update(zip(batch, (each for some in hashed for each in some), strict=True))
            files = {scans[path].hash: path for path in batch if scans[path].hash}
            new = store.missing(files)
            store.update(dict(zip(new, threaded(_verdict, [files[key] for key in new], workers), strict=True)))
            for path in batch:
                if key := scans[path].hash:
                    verdict = store[key].decode()
                    failed = Scan(problem="unreadable image", detail=f"{path}: {verdict[1:]}")
                    scans[path] = failed if verdict.startswith("!") else Scan(key, int(verdict, 16))
            bar.update(len(batch))
    return [scans[path] for path in paths]


def _hash(path: str) -> Scan:
    if not os.path.isfile(path):
        return Scan(problem="missing image", detail=f"{path}: no such file")
    try:
        path.encode()
        with open(path, "rb") as file:
            return Scan(hashlib.file_digest(file, "sha256").hexdigest()[:32])
    except UnicodeEncodeError as error:
        raise InputError(f"{path!r}: the file's name is not UTF-8; rename it") from error
    except OSError as error:
        return Scan(problem="unreadable image", detail=f"{path}: {error.strerror}")


def _verdict(path: str) -> bytes:
    """The perceptual hash (which low frequencies lie above their median) in hex, or "!" and why there is none."""
    try:
        picture = images.load_image(path, at_least=2 * SIDE)
    except InputError as error:
        return f"!{error}".encode(errors="replace")
    pixels = np.asarray(picture.convert("L").resize((SIDE, SIDE), Image.Resampling.BOX))
    spectrum = (COSINES @ pixels @ COSINES.T).round()
    return np.packbits(spectrum > np.median(spectrum)).tobytes().hex().encode()
