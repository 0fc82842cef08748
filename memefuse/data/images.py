"""The one image loader."""

from __future__ import annotations

import os

from PIL import Image, ImageOps

from memefuse.errors import InputError

ImageSource = str | os.PathLike[str] | bytes | Image.Image


def load_image(source: ImageSource, at_least: int | None = None) -> Image.Image:
    """An upright RGB picture, or an InputError that says why there is none.

    With `at_least`, a large file may be decoded at a reduced size whose sides are both still that long.
    """
    try:
        image = source if isinstance(source, Image.Image) else Image.open(source)
        if at_least:
            image.draft("RGB", (at_least, at_least))
        return ImageOps.exif_transpose(image).convert("RGB")
    except OSError as error:
        raise InputError(str(error)) from error
