"""Classifying new pairs with a bundle, through the code that trained it."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from PIL import Image
from pydantic import ValidationError
from threadpoolctl import ThreadpoolController

from memefuse.bundle import POLICY, encoder_folder, read_manifest
from memefuse.cluster import CHUNK as WORKER_CHUNK
from memefuse.cluster import spread
from memefuse.data.images import ImageSource, load_image
from memefuse.data.inputs import iter_inputs
from memefuse.data.prepare import read_labelled
from memefuse.data.tables import cell_text, write_csv
from memefuse.decide.answers import answers
from memefuse.decide.policy import Policy
from memefuse.encoders.embed import FeatureSources
from memefuse.errors import InputError
from memefuse.languages import advice, foreign_script
from memefuse.ocr.reader import Reader
from memefuse.parallel import batched, progress, threaded
from memefuse.params.sections import RuntimeParams, Source
from memefuse.samples import Samples, objects
from memefuse.scores import score
from memefuse.voters import make_voter

CHUNK = 512  # rows in memory at a time
PathLike = str | os.PathLike[str]
Given = ImageSource | None
SINGLE = str | os.PathLike | bytes | Image.Image
Pair = tuple[str, ImageSource | None, str]  # id, image, text


class Result(NamedTuple):
    table: pd.DataFrame
    scores: np.ndarray
    decided: np.ndarray


class Model:
    """An opened bundle."""

    def __init__(
        self, path: PathLike, voters: PathLike | None = None, device: str = "auto", workers: int | None = None
    ) -> None:
        self._paths = bundle, own = Path(path), None if voters is None else Path(voters)
        try:
            self._runtime = runtime = RuntimeParams(device=device, workers=workers)
        except ValidationError as error:
            raise InputError(f"there is no device called {device}; choose auto, cpu, cuda, cuda:1 or mps") from error
        self._manifest = manifest = read_manifest(bundle)
        self._policy = Policy.load(bundle / POLICY)
        self.task = self._policy.task
        self._reader = Reader(manifest.ocr, manifest.languages, runtime, bundle / "ocr")
        self._sources = FeatureSources(manifest.encoder, runtime, lambda model: encoder_folder(bundle, model))
        self._blas = ThreadpoolController().select(internal_api="openblas")
        self._voters = {}
        for name in manifest.voters:
            folder = bundle / "voters" / name
            settings = json.loads((folder / "voter.json").read_bytes())
            self._voters[name] = make_voter(name, settings, self.task, runtime, own)
            self._voters[name].load(folder)

    def predict(self, images: Given | Iterable[Given], texts: str | Iterable[str | None] | None = None) -> pd.DataFrame:
        """A row for each image: a path, a file's bytes, a Pillow image, or None for a text alone.

        A text that is not given is read off its image. An image that cannot be read has its reason under `error`.
        """
        pictures = [images] if isinstance(images, SINGLE | None) else list(images)
        captions = [None] * len(pictures) if texts is None else [texts] if isinstance(texts, str) else list(texts)
        if len(captions) != len(pictures):
            raise InputError(f"there are {len(pictures)} images and {len(captions)} texts; pass None for a missing one")
        pairs: list[Pair] = []
        for row, (image, text) in enumerate(zip(pictures, captions, strict=True)):
            name = os.fspath(image) if isinstance(image, str | os.PathLike) else str(row)
            if not isinstance(image, SINGLE) and pd.isna(image) is not True:
                raise InputError(f"image {row} is a {type(image).__name__}; pass a path, bytes or a Pillow image")
            pairs.append((name, image if isinstance(image, SINGLE) else None, "" if pd.isna(text) else cell_text(text)))
        tables = [self.classify(chunk).table for chunk in batched(pairs or [("", None, "")], CHUNK)]
        return pd.concat(tables, ignore_index=True).head(len(pairs))

    def evaluate(self, table: PathLike, images: PathLike | None = None) -> dict[str, Any]:
        """The figures of metrics.json on labelled rows, with the number that could not be read in full."""
        content, truth = read_labelled(self._source(images).model_copy(update={"path": str(table)}), self.task)
        results = []
        with progress("evaluate", len(content)) as bar:
            for chunk in batched(content.itertuples(index=False), CHUNK):
                results.append(self.classify(chunk))
                bar.update(len(chunk))
        scores, decided = (np.concatenate([getattr(r, part) for r in results]) for part in ("scores", "decided"))
        errors = sum(int((result.table.error != "").sum()) for result in results)
        if all(result.table.label.isna().all() for result in results):
            raise InputError(f"{table}: no row could be read ({results[0].table.error[0]})")
        return score(self.task, truth, scores, decided) | {
            "errors": errors,
            "unlabelled": int(np.isnan(truth[:, 0]).sum()),
        }

    def _source(self, images: PathLike | None) -> Source:
        if images is None:
            return self._manifest.source
        if not os.path.isdir(images):
            raise InputError(f"{images}: no such folder of images")
        return self._manifest.source.model_copy(update={"images": os.path.abspath(images)})

    def classify(self, pairs: Sequence[Pair]) -> Result:
        ids, images, texts = (list(column) for column in zip(*pairs, strict=True))
        errors = list(threaded(_fault, images))
        images = [None if error or image == "" else image for image, error in zip(images, errors, strict=True)]
        blank = [row for row, text in enumerate(texts) if not text and images[row] is not None]
        for row, text in zip(blank, self._reader.read([images[row] for row in blank]), strict=True):
            texts[row] = text
        legible = list(texts)
        for row, text in enumerate(texts):
            if script := foreign_script(text, self._manifest.languages):
                legible[row], errors[row] = "", errors[row] or advice(script)

        features = self._sources.encode(set(self._manifest.features), images, legible)
        samples = Samples(objects(ids), objects(images), objects(legible), features)
        with self._blas.limit(limits=1):  # NumPy's threads would spin afterwards, against the next meme's encoder
            ballots = [voter.ballot(name, samples) for name, voter in self._voters.items()]
        fused = self._policy.fuse(ballots)
        decided, rule = self._policy.adjusted(fused, self._manifest.adjustment)

        # With nothing to read, the answer would be the training prior, which could pass for a verdict.
        read = pd.Series(np.any([ballot.informed for ballot in ballots], axis=0))
        table = answers(self._policy, ballots, fused, decided, rule)
        table = table if read.all() else table.where(read, axis=0)
        errors = [
            error or ("" if ok else "nothing for the model to read") for error, ok in zip(errors, read, strict=True)
        ]
        table = pd.DataFrame({"id": ids, "split": "new"}).join(table).assign(text=texts, error=errors)
        return Result(table, fused.scores, decided)

    def _tables(self, pairs: Iterable[Pair], cluster: str | None) -> Iterator[pd.DataFrame]:
        if not cluster:
            return (self.classify(chunk).table for chunk in batched(pairs, CHUNK))
        bundle, voters = self._paths

        def start(runtime: RuntimeParams) -> Callable[[list[Pair]], Result]:
            return Model(bundle, voters, runtime.device, runtime.workers).classify

        runtime = self._runtime.model_copy(update={"cluster": cluster})
        return (result.table for result in spread(start, batched(pairs, WORKER_CHUNK), runtime))

    def write(
        self, inputs: list[str], out: Path | None, cluster: str | None = None, images: Path | None = None
    ) -> tuple[int, int]:
        """Stream a CSV row for each image, folder entry or table row. Returns how many, and how many have an error."""
        if out and out.exists() and any(os.path.exists(path) and out.samefile(path) for path in inputs):
            raise InputError(f"--out {out} is also an input; choose another name")
        rows = failed = 0
        tables = self._tables(iter_inputs(inputs, self._source(images)), cluster)
        # An earlier result stays until this one is whole. A device or a pipe is written as it is.
        draft = out.with_name(f"{out.name}.partial") if out and (out.is_file() or not out.exists()) else out
        with ExitStack() as stack, progress("predict", None) as bar:
            file = sys.stdout
            for table in tables:
                if draft and not rows:
                    file = stack.enter_context(draft.open("w", encoding="utf-8", newline=""))
                write_csv(table, file, header=not rows)
                rows, failed = rows + len(table), failed + int((table.error != "").sum())
                bar.update(len(table))
        if out and draft and draft != out:
            draft.replace(out)
        return rows, failed


def _fault(image: ImageSource | None) -> str:
    try:
        if image is not None and image != "":
            load_image(image, at_least=1)
    except InputError as error:
        return str(error)
    return ""
