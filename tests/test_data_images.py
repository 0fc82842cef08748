import io
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageDraw

from memefuse.data.images import load_image
from memefuse.errors import InputError


def saved(image, kind, **options):
    pillow_heif.register_heif_opener()
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        *((kind, "RGB") for kind in ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "HEIF")),
        *[("JPEG", "CMYK"), ("PNG", "P"), ("PNG", "RGBA")],
    ],
)
def test_formats_load_whatever_the_extension(tmp_path, kind, mode):
    (tmp_path / "a.gif").write_bytes(saved(Image.new("RGB", (32, 16), (204, 51, 0)).convert(mode), kind))
    image = load_image(tmp_path / "a.gif")
    assert (image.mode, image.size) == ("RGB", (32, 16))
    assert image.getpixel((8, 8)) == pytest.approx((204, 51, 0), abs=6)


def test_exif_rotation_is_applied_and_the_callers_image_is_left_alone():
    image = Image.new("RGB", (40, 20))
    image.paste("white", (0, 0, 20, 20))
    (exif := Image.Exif())[0x0112] = 6
    opened = Image.open(io.BytesIO(data := saved(image, "JPEG", exif=exif)))
    for upright in (load_image(data), load_image(opened, at_least=4)):
        assert (upright.size, upright.getpixel((10, 4))) == ((20, 40), (255, 255, 255))
    assert opened.size == (40, 20)


@pytest.mark.parametrize(("inks", "ground"), [(["black"], 255), (["white"], 0), (["black", "white"], 128)])
def test_text_on_a_transparent_ground_stays_legible(inks, ground):
    image = Image.new("RGBA", (200, 80))
    for line, ink in enumerate(inks):
        ImageDraw.Draw(image).text((5, 5 + 35 * line), "SOME WORDS", ink, font_size=24)
    assert load_image(saved(image, "PNG")).getpixel((0, 0)) == (ground,) * 3


def test_sixteen_bits_are_scaled_not_clipped():
    image = Image.fromarray(np.array([[0, 128 * 257, 65535]], np.uint16))
    assert np.asarray(load_image(saved(image, "PNG")))[0, :, 0].tolist() == [0, 128, 255]


def test_an_animation_gives_its_first_frame_that_shows_something():
    frames = [Image.new("RGB", (8, 8)) for _ in range(3)]
    frames[1].putpixel((0, 0), (255, 0, 0))
    frames[2].putpixel((0, 0), (0, 255, 0))
    assert load_image(saved(frames[0], "GIF", save_all=True, append_images=frames[1:])).getpixel((0, 0)) == (255, 0, 0)


@pytest.mark.parametrize(("size", "reduced"), [((1000, 900), (250, 225)), ((300, 20_000), (300, 20_000))])
def test_reduced_decoding_keeps_both_sides_long_enough(size, reduced):
    assert load_image(saved(Image.new("L", size), "JPEG"), at_least=224).size == reduced


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [13_000, 60_000])
def test_a_huge_image_is_refused_from_its_header(side):
    data = saved(Image.new("L", (1, 1)), "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    with pytest.raises(InputError, match="150,000,000 pixels"):
        load_image(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "GIF", "BMP", "AVIF", "HEIF"])
def test_a_truncated_file_is_refused(kind):
    data = saved(Image.effect_noise((128, 128), 60).convert("RGB"), kind)
    with pytest.raises(InputError):
        load_image(data[: len(data) // 2], at_least=16)


@pytest.mark.parametrize("kind", ["EPS", "PPM"])
def test_other_decoders_are_never_used(kind):
    with pytest.raises(InputError, match="not a JPEG"):
        load_image(saved(Image.new("RGB", (4, 4)), kind))
