"""Features for rows: each distinct picture and text is encoded once, then kept by its content."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from memefuse.cache import Store
from memefuse.cluster import CHUNK, spread
from memefuse.encoders.weights import folder_stamp, modalities, model_folder
from memefuse.parallel import batched, progress
from memefuse.params.sections import EncoderParams, RuntimeParams

if TYPE_CHECKING:
    from memefuse.encoders.base import Encoded, Encoder

Arrays = dict[str, np.ndarray]
REVISION = 2  # raise it when a change to the encoders or the image loader changes the vectors, so that none is reused
LAYOUT = "layout"  # a store holds a NumPy record for each input, and their type under this key


class Embedder:
    """One encoder with its settings. The model loads only when something has to be encoded."""

    def __init__(self, folder: Path, geometry: str, grid: int, runtime: RuntimeParams) -> None:
        self.folder, self.geometry, self.grid, self.runtime = folder, geometry, grid, runtime

    @cached_property
    def encoder(self) -> Encoder:
        from memefuse.encoders.base import open_encoder
        from memefuse.encoders.device import Device

        return open_encoder(self.folder, Device.choose(self.runtime), self.geometry)

    def _batches(self, modality: str, inputs: Sequence) -> Iterator[Encoded]:
        if self.runtime.cluster:
            return self._on_cluster(modality, inputs)
        if modality == "image":
            return self.encoder.encode_images(inputs, self.grid)
        return self.encoder.encode_texts(inputs)

    def _on_cluster(self, modality: str, inputs: Sequence) -> Iterator[Encoded]:
        def start(runtime: RuntimeParams) -> Callable[[list], Arrays]:
            return partial(Embedder(self.folder, self.geometry, self.grid, runtime).encode, modality)

        parts = spread(start, batched(inputs, CHUNK), self.runtime)
        return zip(batched(range(len(inputs)), CHUNK), parts, strict=True)

    def encode(self, modality: str, inputs: Sequence) -> Arrays:
        """Arrays with a row for each picture or text, NaN for None or "". Nothing is stored."""
        rows, batches = zip(*self._batches(modality, inputs), strict=True)
        order = np.argsort(np.concatenate(rows))
        return _blank({name: np.concatenate([b[name] for b in batches])[order] for name in batches[0]}, inputs)

    def cached(self, modality: str, keys: Sequence[str], inputs: Sequence, title: str) -> Callable[[slice], Arrays]:
        """Encode the inputs whose keys are new, and return a reader of any stretch of rows, as `encode` gives them."""
        settings = (self.geometry, self.grid) if modality == "image" else ()
        store = Store("embeddings", [folder_stamp(self.folder), modality, *settings, REVISION])
        source = dict(zip(keys, inputs, strict=True))
        new = store.missing(keys)
        with progress(title, len(new), f"{modality}s") as bar:
            for chunk in batched(self._batches(modality, [source[key] for key in new]) if new else (), 8):
                done: dict[str, bytes] = {}
                for rows, batch in chunk:
                    layout = [(name, array.dtype.str, array.shape[1:]) for name, array in batch.items()]
                    records = np.asarray(np.rec.fromarrays(list(batch.values()), np.dtype(layout)))
                    done |= {new[row]: records[i : i + 1].tobytes() for i, row in enumerate(rows)}
                store.update(done | {LAYOUT: repr(layout).encode()})
                bar.update(len(done))

        def read(rows: slice) -> Arrays:
            layout = ast.literal_eval(store[LAYOUT].decode())
            records = np.frombuffer(bytearray().join(store[key] for key in keys[rows]), layout)
            return _blank({name: records[name] for name, *_ in layout}, inputs[rows])

        return read


def _blank(arrays: Arrays, inputs: Sequence) -> Arrays:
    missing = [row for row, value in enumerate(inputs) if value is None or value == ""]
    for array in arrays.values():
        array[missing] = np.nan
    return arrays


class FeatureSources:
    """Which encoder gives which feature. `locate` turns a model's name into its folder."""

    def __init__(
        self, params: EncoderParams, runtime: RuntimeParams, locate: Callable[[str], Path] = model_folder
    ) -> None:
        embedders = {name: Embedder(locate(name), params.geometry, params.grid, runtime) for name in params.models()}
        self.main = {"image": embedders[params.model], "text": embedders[params.text_model or params.model]}
        self.extra = {
            f"{modality}:{name}": embedders[name]
            for name in params.extra
            for modality in modalities(embedders[name].folder)
        }

    def encode(self, wanted: set[str], images: Sequence, texts: Sequence[str]) -> Arrays:
        """The `wanted` features (see `Samples`; `extra` stands for all of `clip.extra`) of new rows."""
        inputs = {"image": images, "text": texts}
        features: Arrays = {}
        if wanted & {"image", "regions"}:
            arrays = self.main["image"].encode("image", images)
            features |= {"image": arrays["embedding"], "regions": arrays["regions"]}
        if "text" in wanted:
            features["text"] = self.main["text"].encode("text", texts)["embedding"]
        for name, embedder in self.extra.items() if "extra" in wanted else ():
            modality = name.partition(":")[0]
            features[name] = embedder.encode(modality, inputs[modality])["embedding"]
        return features
