"""Reads images with the engine that the params choose, and fills a table's blank texts."""

from __future__ import annotations

import hashlib
import json
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from memefuse.cache import Store
from memefuse.cluster import CHUNK, spread
from memefuse.data.images import ImageSource, load_image
from memefuse.errors import warn
from memefuse.ocr.languages import RIGHT_TO_LEFT, check_languages, engine_languages
from memefuse.ocr.lines import legible
from memefuse.ocr.order import in_reading_order
from memefuse.ocr.weights import package_folder, rapid_weights
from memefuse.parallel import batched, cores, progress, threaded
from memefuse.params.sections import OcrParams, RuntimeParams

if TYPE_CHECKING:
    import pandas as pd

    from memefuse.ocr.easy import EasyEngine
    from memefuse.ocr.rapid import RapidEngine

REVISION = 1  # raise it when a change to this package changes the texts, so that cached ones are read again
DECODE_SIDE = 1200
MOST_WORKERS = 8  # each holds about 400 MB
COMMIT_EVERY = 32
WARN_SHARE = 0.15


class Reading(NamedTuple):
    text: str
    unreadable: bool  # much of the image's text was found but could not be read


class Reader:
    """Checks the languages and loads the models only when the first image has to be read.

    `weights_folder` is where `export` wrote to; it stands in for `ocr.weights` and for any download.
    """

    def __init__(
        self, params: OcrParams, languages: list[str], runtime: RuntimeParams, weights_folder: Path | None = None
    ) -> None:
        self.params, self.languages, self.runtime = params, languages, runtime
        self._codes = engine_languages(params, languages)
        self._folder = None
        if params.weights is not None or params.engine == "easyocr":
            self._folder = weights_folder or (Path(params.weights).expanduser() if params.weights else None)
        # torch spreads one image over the cores by itself.
        self._workers = 1 if params.engine == "easyocr" else runtime.workers or min(cores(), MOST_WORKERS)
        self._warned = False

    def read(self, images: Sequence[ImageSource]) -> list[str]:
        """Each image's lines in reading order, joined by newlines."""
        if self.params.engine == "none" or len(images) == 0:
            return [""] * len(images)
        readings = list(self.readings(images))
        self.warn_of_unreadable(readings)
        return [reading.text for reading in readings]

    def readings(self, images: Iterable[ImageSource]) -> Iterator[Reading]:
        if self.runtime.cluster:
            return chain.from_iterable(spread(self._on_worker, batched(images, CHUNK), self.runtime))
        engine, right_to_left = self._engine, not RIGHT_TO_LEFT.isdisjoint(self._codes)

        def read(source: ImageSource) -> Reading:
            lines, unreadable = legible(engine.lines(load_image(source, at_least=DECODE_SIDE)))
            return Reading(in_reading_order(lines, right_to_left), unreadable)

        return threaded(read, images, self._workers)

    def _on_worker(self, runtime: RuntimeParams) -> Callable[[list[ImageSource]], list[Reading]]:
        reader = Reader(self.params, self.languages, runtime, self._folder)
        return lambda images: list(reader.readings(images))

    def warn_of_unreadable(self, readings: Sequence[Reading]) -> None:
        count = sum(reading.unreadable for reading in readings)
        if count > WARN_SHARE * len(readings) and not self._warned:
            self._warned = True
            warn(
                f"{count} of {len(readings)} images hold text that {self.params.engine} could not read as "
                f"{', '.join(self._codes)}, and it was left out; if it is in another script, add its language to "
                "data.languages and set ocr.engine to easyocr, or supply the texts"
            )

    def export(self, folder: Path) -> None:
        """Copy into `folder` the weights that no installed package holds."""
        if self.params.engine == "none" or (self.params.engine == "rapidocr" and self._folder is None):
            return
        folder.mkdir(parents=True, exist_ok=True)
        for path in self._weights():
            if not path.is_relative_to(package_folder(self.params.engine)):
                shutil.copyfile(path, folder / path.name)

    def settings(self) -> dict[str, object]:
        """All that decides an image's text. A package's version pins its published weights."""
        engine = self.params.engine
        own = self._weights() if engine == "rapidocr" and self._folder else []
        return {
            "engine": [engine, version(engine), REVISION],
            "languages": self._codes,
            "weights": [hashlib.sha256(path.read_bytes()).hexdigest() for path in own],
        }

    def _weights(self) -> list[Path]:
        if self.params.engine == "rapidocr":
            return rapid_weights(self._folder)
        check_languages(self.params, self.languages)
        from memefuse.ocr.easy import easy_weights

        return easy_weights(self._codes, self._folder)

    @cached_property
    def _engine(self) -> RapidEngine | EasyEngine:
        check_languages(self.params, self.languages)
        if self.params.engine == "easyocr":
            from memefuse.ocr.easy import EasyEngine

            return EasyEngine(self._weights(), self._codes, self.runtime.device)
        from memefuse.ocr.rapid import RapidEngine

        return RapidEngine(self._weights(), self._workers)


def fill_texts(content: pd.DataFrame, reader: Reader) -> pd.DataFrame:
    """`content` with the blank texts read off their rows' images. Each distinct image is read once, ever."""
    blank = (content["text"].fillna("").str.strip() == "") & (content["image_hash"] != "")
    if reader.params.engine == "none" or not blank.any():
        return content
    paths = dict(zip(content["image_hash"][blank], content["image"][blank], strict=True))
    store = Store("ocr", reader.settings())
    if missing := store.missing(paths):
        with progress("ocr", len(missing), "images") as bar:
            for batch in batched(zip(missing, reader.readings(paths[k] for k in missing), strict=True), COMMIT_EVERY):
                store.update({key: json.dumps(reading).encode() for key, reading in batch})
                bar.update(len(batch))
    readings = {key: Reading(*json.loads(store[key])) for key in paths}
    reader.warn_of_unreadable(list(readings.values()))
    texts = content["image_hash"].map({key: reading.text for key, reading in readings.items()})
    return content.assign(text=content["text"].mask(blank, texts))
