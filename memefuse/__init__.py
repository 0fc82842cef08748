"""Classify image and text pairs: `memefuse.load("models/bundle").predict(images, texts)`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from memefuse.errors import InputError

if TYPE_CHECKING:
    from memefuse.predict import Model

__all__ = ["InputError", "load"]

# Each library reads its switch on import, so they are set before any of them can load.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("DVC_NO_ANALYTICS", "1")
os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")


def load(
    path: str | os.PathLike[str] = "models/bundle", voters: str | os.PathLike[str] | None = None, device: str = "auto"
) -> Model:
    """Open a bundle written by `dvc repro`. `voters` is the folder of your own voters' files, if it uses any."""
    from memefuse.predict import Model

    return Model(path, voters, device)
