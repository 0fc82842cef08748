"""The one image loader."""

from __future__ import annotations

import functools
import importlib
import io
import os
import warnings
from contextlib import suppress

from PIL import Image, ImageFilter, ImageOps, UnidentifiedImageError

from memefuse.errors import InputError

ImageSource = str | os.PathLike[str] | bytes | Image.Image

MAX_PIXELS = 150_000_000
FRAMES_SEARCHED = 50
LIGHT = 225  # brightness from which ink cannot be read on white


def load_image(source: ImageSource, at_least: int | None = None) -> Image.Image:
    """An upright RGB picture, or an InputError that says why there is none.

    With `at_least`, a large file may be decoded at a reduced size whose sides are both still that long.
    """
    try:
        if isinstance(source, Image.Image):
            return _rgb(_within_limit(source).copy())
        with _open(source) as image:
            if at_least:
                image.draft("RGB", (at_least, at_least))
            picture = _rgb(image)
            # An animation that fades in starts with empty frames. A JPEG's further frames are only previews.
            for frame in range(1, FRAMES_SEARCHED if image.format in ("GIF", "PNG", "WEBP", "AVIF") else 0):
                if not getattr(image, "is_animated", False) or not _is_blank(picture):
                    break
                with suppress(EOFError):
                    image.seek(frame)
                    picture = _rgb(image)
            return picture
    except InputError:
        raise
    except FileNotFoundError as error:
        raise InputError("no such file") from error
    except UnidentifiedImageError as error:
        raise InputError("not a JPEG, PNG, WebP, GIF, BMP, TIFF, AVIF or HEIC image") from error
    except Image.DecompressionBombError as error:
        raise InputError(f"past the limit of {MAX_PIXELS:,} pixels; reduce the image") from error
    except MemoryError:
        raise  # says nothing about the file
    except Exception as error:  # each decoder has its own errors for a damaged file
        reason = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise InputError(f"cannot be decoded: {reason}") from error


def has_image_header(path: str) -> bool:
    try:
        _open(path).close()
    except Exception as error:
        return isinstance(error, InputError | Image.DecompressionBombError)
    return True


@functools.cache
def _formats() -> tuple[str, ...]:
    """Only these decoders ever see a file: others, such as EPS, start programs."""
    import pillow_heif

    plugins = ("Jpeg", "Png", "WebP", "Gif", "Bmp", "Tiff", "Avif")
    for plugin in plugins:
        importlib.import_module(f"PIL.{plugin}ImagePlugin")
    pillow_heif.register_heif_opener()
    warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # MAX_PIXELS is the limit
    return (*(plugin.upper() for plugin in plugins), "HEIF")


def _open(source: str | os.PathLike[str] | bytes) -> Image.Image:
    image = Image.open(io.BytesIO(source) if isinstance(source, bytes) else source, formats=_formats())
    try:
        return _within_limit(image)
    except InputError:
        image.close()
        raise


def _within_limit(image: Image.Image) -> Image.Image:
    if not 0 < image.width * image.height <= MAX_PIXELS:
        raise InputError(f"{image.width} × {image.height} is outside the limit of 1 to {MAX_PIXELS:,} pixels")
    return image


def _is_blank(picture: Image.Image) -> bool:
    return picture.getcolors(1) is not None


def _rgb(image: Image.Image) -> Image.Image:
    image.load()
    with suppress(Exception):  # damaged EXIF leaves the pixels good
        ImageOps.exif_transpose(image, in_place=True)
    if image.mode[0] in "IF":
        image = _eight_bit(image.convert("F"))
    if image.has_transparency_data:
        return _flatten(image.convert("RGBA"))
    return image.convert("RGB")


def _eight_bit(image: Image.Image) -> Image.Image:
    """Scaled by the smallest usual range that holds the values; Pillow's own conversion clips them to white."""
    brightest: float = image.getextrema()[1]  # type: ignore[assignment]
    top = next((top for top in (1, 255, 4095, 65535) if brightest <= top), brightest)
    return image.point(lambda value: value * (255 / top) + 0.5).convert("L")


def _flatten(image: Image.Image) -> Image.Image:
    alpha = image.getchannel("A")
    picture = image.convert("RGB")
    if alpha.getextrema()[0] == 255:
        return picture
    ground = Image.new("RGB", image.size, (_ground(picture, alpha),) * 3)
    ground.paste(picture, mask=alpha)
    return ground


def _ground(picture: Image.Image, alpha: Image.Image) -> int:
    """White, unless light strokes would vanish on it: then black, or grey where there are dark strokes too."""
    ink = alpha.point(lambda value: 255 * (value >= 128))
    brightness = picture.convert("L")
    everywhere = brightness.histogram(ink)
    if sum(everywhere[LIGHT:]) > 0.98 * sum(everywhere):
        return 0
    outline = brightness.histogram(ink.filter(ImageFilter.FIND_EDGES))
    strokes = sum(outline) > 0.2 * sum(everywhere)  # lettering is mostly outline, a drawing mostly inside
    return 128 if strokes and sum(outline[LIGHT:]) > 0.2 * sum(outline) else 255
