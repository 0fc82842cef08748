"""Rows as voters see them, in training and in prediction alike."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from PIL import Image

    from memefuse.data.images import ImageSource


@dataclass(frozen=True)
class Altered:
    """A picture that is changed as it is opened."""

    source: ImageSource
    change: Callable[[Image.Image], Image.Image]


if TYPE_CHECKING:
    Picture = ImageSource | Altered
else:
    Picture = object


def open_picture(picture: Picture, at_least: int) -> Image.Image:
    from memefuse.data.images import load_image

    if isinstance(picture, Altered):
        return picture.change(load_image(picture.source, at_least))
    return load_image(picture, at_least)


def objects(values: list) -> np.ndarray:
    """A 1-d array of anything; `np.array` would unpack pictures and pad strings."""
    return np.fromiter(values, dtype=object, count=len(values))


@dataclass(frozen=True)
class Samples:
    """Aligned arrays, a row for each sample.

    `features` has the keys `image` and `text` (embeddings), `regions`, and `image:NAME` or `text:NAME` for each of
    `clip.extra`. `views` maps the name of an augmentation to the features that it changes, and to `texts` if it
    changes those; they travel with their row, so no view can land in another fold. What a row lacks is NaN.
    """

    ids: np.ndarray
    images: np.ndarray  # a picture, or None
    texts: np.ndarray  # "" for none
    features: dict[str, np.ndarray] = field(default_factory=dict)
    views: dict[str, dict[str, np.ndarray]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: np.ndarray | slice) -> Samples:
        def take(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
            return {name: array[rows] for name, array in arrays.items()}

        views = {name: take(view) for name, view in self.views.items()}
        return Samples(self.ids[rows], self.images[rows], self.texts[rows], take(self.features), views)

    def __add__(self, other: Samples) -> Samples:
        def join(first: dict[str, np.ndarray], second: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
            return {name: np.concatenate([array, second[name]]) for name, array in first.items()}

        rows = (np.concatenate([getattr(self, name), getattr(other, name)]) for name in ("ids", "images", "texts"))
        views = {name: join(view, other.views[name]) for name, view in self.views.items()}
        return Samples(*rows, join(self.features, other.features), views)  # type: ignore[call-arg,arg-type]

    def has(self, reads: str) -> np.ndarray:
        """Which rows hold something for a model that reads `image`, `text` or `both`."""
        image, text = np.array([image is not None for image in self.images], bool), self.texts != ""
        return {"image": image, "text": text, "both": image | text}[reads]

    def view(self, name: str) -> Samples:
        changed = dict(self.views[name])
        texts = changed.pop("texts", self.texts)
        return Samples(self.ids, self.images, texts, self.features | changed)
