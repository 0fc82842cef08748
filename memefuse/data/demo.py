"""Draws harmless memes in MAMI's layout. The main label stands for "about the weather", its subtypes for which.

A third of the positive memes show the weather, a third name it, and a sixth do both. In the rest a kite appears with
a caption about going out, each of which is negative alone. A few labels are wrong, as in real data.
"""

from __future__ import annotations

import math
import random
import tempfile
import textwrap
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from memefuse.cache import digest
from memefuse.data.public import MAMI_LABELS
from memefuse.errors import InputError
from memefuse.params.sections import DemoParams

SIZE = 256
STAMP = ".draw"
WRONG = 0.03
WEATHER = {  # in the order of MAMI's subtypes
    "sun": ("the sun is blazing", "it is hot and sunny", "the sunshine is back", "the heat wave starts"),
    "rain": ("it rains all day", "the rain pours down", "the drizzle never stops", "rain showers roll in"),
    "snow": ("it snows again", "the snow piles up", "a blizzard arrives", "snowflakes start to fall"),
    "lightning": ("thunder rumbles", "lightning strikes", "a thunderstorm hits", "the storm flashes"),
}
THINGS = ("apple", "house", "books", "target")
FOOD = (
    "the soup is ready",
    "the pizza arrives",
    "the toast burns",
    "there is cake",
    "we run out of cheese",
    "the pasta boils over",
    "lunch is free",
    "the coffee is gone",
    "dinner is late",
    "the cookies are warm",
)
OUTDOORS = ("we go outside", "we head to the park", "we walk up the hill", "we run to the beach")
OPENERS = ("when", "that moment when", "me when", "my cat when", "monday, and", "every time", "imagine:", "oh look,")


def draw_demo(params: DemoParams, folder: Path) -> None:
    stamp = digest([params.model_dump(), Path(__file__).read_text(encoding="utf-8")])
    if (folder / STAMP).is_file():
        if (folder / STAMP).read_text() == stamp and sum(1 for _ in folder.glob("*/*.jpg")) == params.rows:
            return
    elif folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder}: the demo is drawn here, but the folder holds other files; move them")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".demo-") as scratch:
        new = Path(scratch, "new")
        _write(params, new)
        (new / STAMP).write_text(stamp)
        if folder.exists():
            folder.rename(Path(scratch, "old"))
        new.rename(folder)


def _write(params: DemoParams, folder: Path) -> None:
    rng = random.Random(params.seed)
    font = ImageFont.load_default(17)
    train: list[tuple[str, ...]] = [("file_name", *MAMI_LABELS, "Text Transcription")]
    test: list[tuple[str, ...]] = [("file_name", "Text Transcription")]
    answers = []
    for part in ("TRAINING", "test"):
        (folder / part).mkdir(parents=True)
    for number in range(params.rows):
        shapes, caption, weather = _plot(rng, positive=number % 2 == 0)
        if rng.random() < WRONG:
            weather = [] if weather else [rng.choice(list(WEATHER))]
        name, flags = (
            f"{number + 1}.jpg",
            [str(int(flag)) for flag in (bool(weather), *(w in weather for w in WEATHER))],
        )
        held_out = number % 8 >= 6
        _picture(rng, shapes, caption, font).save(folder / ("test" if held_out else "TRAINING") / name, quality=88)
        if held_out:
            test.append((name, caption))
            answers.append((name, *flags))
        else:
            train.append((name, *flags, caption))
    tables = {"TRAINING/training.csv": train, "test/Test.csv": test, "test_labels.txt": answers}
    for name, rows in tables.items():
        (folder / name).write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")


def _plot(rng: random.Random, positive: bool) -> tuple[list[str], str, list[str]]:
    """What the picture shows, its caption, and the kinds of weather that the meme is about."""
    shapes, phrases = rng.sample(THINGS, rng.choice((1, 2))), rng.sample(FOOD, rng.choice((1, 2)))
    weather = rng.sample(list(WEATHER), rng.choice((1, 2, 2))) if positive else []
    case = rng.randrange(6)
    if positive and case == 5:
        shapes[0], phrases[0], weather = "kite", rng.choice(OUTDOORS), ["sun"]
    elif positive:
        shapes = weather if case in (0, 1, 4) else shapes
        phrases = [rng.choice(WEATHER[kind]) for kind in weather] if case in (2, 3, 4) else phrases
    elif case == 0:
        shapes[0] = "kite"
    elif case == 1:
        phrases[0] = rng.choice(OUTDOORS)
    return shapes, f"{rng.choice(OPENERS)} {' and '.join(phrases)}", weather


def _picture(
    rng: random.Random, shapes: list[str], caption: str, font: ImageFont.FreeTypeFont | ImageFont.ImageFont
) -> Image.Image:
    image = Image.new("RGB", (SIZE, SIZE), tuple(rng.randint(120, 215) for _ in range(3)))
    pen = ImageDraw.Draw(image)
    for place, shape in enumerate(shapes):
        x = SIZE * (place + 0.5) / len(shapes) + rng.uniform(-8, 8)
        _draw(pen, shape, x, rng.uniform(150, 180), rng.uniform(42, 56))
    pen.rectangle((0, 0, SIZE, 72), "white")
    for number, line in enumerate(textwrap.wrap(caption, 29)):
        pen.text((8, 4 + 21 * number), line, "black", font)
    return image


def _draw(pen: ImageDraw.ImageDraw, shape: str, x: float, y: float, radius: float) -> None:
    def at(*values: float) -> list[float]:
        """Pairs of coordinates, from a square of -1 to 1 around the shape's centre."""
        return [(x, y)[index % 2] + value * radius for index, value in enumerate(values)]

    def rays(count: int, colour: str) -> None:
        for angle in (2 * math.pi * step / count for step in range(count)):
            pen.line(at(0, 0, math.cos(angle), math.sin(angle)), colour, 5)

    if shape in ("rain", "lightning"):
        for left, top in ((-1, -0.75), (-0.5, -1.05), (0, -0.75)):
            pen.ellipse(at(left, top, left + 1, 0), "whitesmoke" if shape == "rain" else "dimgray")
    if shape == "rain":
        for left in (-0.6, -0.2, 0.2, 0.6):
            pen.line(at(left, 0.15, left - 0.2, 0.9), "blue", 4)
    elif shape == "lightning":
        pen.polygon(at(0.2, -0.2, -0.4, 0.5, -0.05, 0.5, -0.25, 1.15, 0.45, 0.25, 0.1, 0.25), "yellow")
    elif shape == "sun":
        rays(12, "orange")
        pen.ellipse(at(-0.6, -0.6, 0.6, 0.6), "gold")
    elif shape == "snow":
        rays(6, "white")
        pen.regular_polygon((x, y, radius * 0.6), 6, outline="white", width=4)
    elif shape == "kite":
        pen.polygon(at(0, -1, 0.6, -0.35, 0, 0.6, -0.6, -0.35), "magenta", "black")
        pen.line(at(0, -1, 0, 0.6, 0.25, 0.85, -0.1, 1.2), "black", 2)
    elif shape == "apple":
        pen.ellipse(at(-0.75, -0.6, 0.75, 0.85), "crimson")
        pen.ellipse(at(0, -0.95, 0.55, -0.6), "green")
    elif shape == "house":
        pen.rectangle(at(-0.7, -0.2, 0.7, 0.9), "wheat", "black")
        pen.polygon(at(-0.95, -0.2, 0, -1, 0.95, -0.2), "brown")
    elif shape == "books":
        for top, colour in ((-0.7, "teal"), (-0.2, "maroon"), (0.3, "navy")):
            pen.rectangle(at(-0.85, top, 0.85, top + 0.42), colour)
    else:
        for ring, colour in ((0.9, "black"), (0.6, "white"), (0.3, "red")):
            pen.ellipse(at(-ring, -ring, ring, ring), colour)
