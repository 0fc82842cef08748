"""Writing the embeddings and their augmented views, and reading them back as samples."""

from __future__ import annotations

from collections.abc import Callable

import pandas as pd

from memefuse.augment.images import altered
from memefuse.augment.texts import text_view
from memefuse.cache import code_digest, digest
from memefuse.encoders.embed import Arrays, Embedder, FeatureSources
from memefuse.params.sections import AugmentationParams, RuntimeParams
from memefuse.pipeline.arrays import read_arrays, write_arrays
from memefuse.pipeline.files import CLIP, EXTRA, REGIONS, VIEWS
from memefuse.samples import Samples, objects

Reader = Callable[[slice], Arrays]


def _encoded(embedder: Embedder, modality: str, content: pd.DataFrame, view: str = "") -> Reader:
    title = f"{view or 'embed'} {modality}s"
    if modality == "text":
        return embedder.cached(modality, [digest(text) for text in content.text], content.text.tolist(), title)
    keys, pictures = content.image_hash.tolist(), [path or None for path in content.image]
    if view:
        code = code_digest("augment/images.py")
        pictures = [altered(picture, view, key) for picture, key in zip(pictures, keys, strict=True)]
        keys = [digest([key, view, code]) for key in keys]
    return embedder.cached(modality, keys, pictures, title)


def _joined(parts: dict[str, tuple[Reader, str]]) -> Reader:
    """Each column from one array of one reader."""
    return lambda rows: {column: read(rows)[array] for column, (read, array) in parts.items()}


def write_embeddings(content: pd.DataFrame, sources: FeatureSources | None) -> None:
    """Without `sources`, when no voter needs embeddings, the files hold the ids alone."""
    files: dict = {CLIP: {}, REGIONS: {}, EXTRA: {}}
    if sources:
        image, text = (_encoded(embedder, modality, content) for modality, embedder in sources.main.items())
        files[CLIP] = {"image_embedding": (image, "embedding"), "text_embedding": (text, "embedding")}
        files[REGIONS] = {"regions": (image, "regions")}
        for name, embedder in sources.extra.items():
            files[EXTRA][name] = (_encoded(embedder, name.partition(":")[0], content), "embedding")
    for path, parts in files.items():
        write_arrays(path, content.id.tolist(), _joined(parts))


def write_view(
    name: str,
    features: list[str],
    content: pd.DataFrame,
    sources: FeatureSources,
    params: AugmentationParams,
    runtime: RuntimeParams,
) -> None:
    """One augmentation of the rows of `content`, with those of `features` that it changes."""
    parts: dict[str, tuple[Reader, str]] = {}
    if name == "back_translation" or (name.startswith(("weak", "strong")) and "text" in features):
        texts = text_view(content.text.tolist(), name, params, runtime)
        parts["texts"] = (lambda rows: {"texts": objects(texts[rows])}, "texts")
        if "text" in features:
            parts["text"] = (_encoded(sources.main["text"], "text", content.assign(text=texts), name), "embedding")
    if name != "back_translation" and "image" in features:
        image = _encoded(sources.main["image"], "image", content, name)
        parts |= {"image": (image, "embedding")} | ({"regions": (image, "regions")} if "regions" in features else {})
    write_arrays(VIEWS / f"{name}.parquet", content.id.tolist(), _joined(parts))


def read_samples(content: pd.DataFrame, wanted: list[str], views: list[str]) -> Samples:
    ids = content.id.tolist()
    features = read_arrays(EXTRA, ids) if "extra" in wanted else {}
    for name in wanted:
        if name != "extra":
            path, column = (REGIONS, name) if name == "regions" else (CLIP, f"{name}_embedding")
            features[name] = read_arrays(path, ids, [column])[column]
    return Samples(
        objects(ids),
        objects([path or None for path in content.image]),
        objects(content.text.tolist()),
        features,
        {view: read_arrays(VIEWS / f"{view}.parquet", ids) for view in views},
    )
