import hashlib
import os
import shutil
import subprocess
import sys
from itertools import pairwise
from urllib.error import URLError

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw, ImageFont

from memefuse.errors import InputError
from memefuse.ocr import reader as reader_module
from memefuse.ocr.languages import RAPID_LANGUAGES, check_languages, engine_languages
from memefuse.ocr.lines import Line, legible
from memefuse.ocr.order import in_reading_order
from memefuse.ocr.reader import Reader, fill_texts
from memefuse.ocr.tiles import tiles
from memefuse.ocr.weights import package_folder, rapid_weights
from memefuse.params.sections import OcrParams, RuntimeParams


def params(engine="rapidocr", languages=None, weights=None):
    return OcrParams(engine=engine, languages=languages, weights=weights and str(weights))


def new_reader(engine="rapidocr", languages=("en",), weights=None, weights_folder=None):
    return Reader(params(engine, weights=weights), list(languages), RuntimeParams(workers=2), weights_folder)


@pytest.fixture(scope="module")
def reader():
    return new_reader()


@pytest.fixture(autouse=True)
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("MEMEFUSE_CACHE", str(tmp_path / "cache"))


def draw(texts, size=(600, 400), points=36):
    """White text with a black outline, at each (x, y)."""
    image = Image.new("RGB", size, "steelblue")
    for place, text in texts.items():
        font = ImageFont.load_default(points)
        ImageDraw.Draw(image).text(place, text, font=font, spacing=8, stroke_width=points // 18, stroke_fill="black")
    return image


def draw_cyrillic(*lines):
    """With OpenCV's font, since Pillow's has no Cyrillic."""
    pixels = np.full((400, 800, 3), 255, np.uint8)
    for row, line in enumerate(lines):
        cv2.putText(pixels, line, (20, 80 + 90 * row), cv2.FONT_HERSHEY_COMPLEX, 1.4, (0, 0, 0), 2, cv2.LINE_AA)
    return Image.fromarray(pixels)


def table(folder, rows):
    """Content from (the text in the image, or None for no image; the text cell) rows."""
    records = []
    for index, (drawn, text) in enumerate(rows):
        path = folder / f"{index}.png"
        if drawn:
            draw({(20, 20): drawn}, (300, 100)).save(path)
        records.append((str(index), str(path) if drawn else "", drawn or "", text))
    return pd.DataFrame(records, columns=["id", "image", "image_hash", "text"])


def python(code):
    env = {key: value for key, value in os.environ.items() if key != "CI"}
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=env, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_reads_a_meme_from_top_to_bottom(reader):
    meme = draw({(60, 330): "WALK INTO MORDOR", (40, 20): "ONE DOES NOT SIMPLY"})
    assert reader.read([meme, draw({})]) == ["ONE DOES NOT SIMPLY\nWALK INTO MORDOR", ""]


def test_reads_a_title_then_each_panel_whole(reader):
    panels = {(30, 110): "what my\nfriends see", (380, 110): "what my\nmother sees", (30, 450): "what the\ndog sees"}
    meme = draw({(120, 10): "Working from home today", **panels, (380, 450): "what is\nreally there"}, (640, 600))
    expected = ["Working from home today", *panels.values(), "what is\nreally there"]
    assert reader.read([meme]) == ["\n".join(expected)]


def test_a_chat_is_read_in_turns_and_arabic_columns_from_the_right():
    chat = [Line("a", 0, 0, 100, 10, 20), Line("b", 0, 400, 500, 50, 20), Line("c", 0, 0, 100, 90, 20)]
    assert in_reading_order(chat) == "a\nb\nc"
    row = [Line("a", 0, 0, 100, 10, 20), Line("b", 0, 105, 200, 12, 20), Line("c", 0, 400, 500, 10, 20)]
    assert in_reading_order(row) == "a b\nc"
    assert in_reading_order(row, right_to_left=True) == "c\nb a"


def test_a_text_does_not_depend_on_the_other_images(reader):
    images = [draw({(20, 20): "short"}), draw({(9, 9): "a much longer line of words"}, (900, 90)), draw({})]
    alone = [reader.read([image])[0] for image in images]
    assert alone == ["short", "a much longer line of words", ""]
    assert reader.read(images[::-1] * 2) == alone[::-1] * 2


def test_a_tall_strip_gives_every_line_once(reader):
    lines = {(20, y): f"panel {y}" for y in (10, 685, 1320, 3000, 5950)}  # two lie on seams
    assert reader.read([draw(lines, (300, 6000))]) == ["\n".join(lines.values())]


def test_a_line_longer_than_any_tile_stays_whole(reader):
    text = " ".join(["the quick brown fox jumps over the lazy dog"] * 6)
    assert reader.read([draw({(10, 10): text}, (4600, 64))]) == [text]


def test_small_print_in_a_large_image_is_read(reader):
    page = Image.new("RGB", (2000, 2000), "white")
    text = "terms and conditions apply\nwhile stocks last\nsee the website for details\nnot valid on public holidays"
    ImageDraw.Draw(page).text((100, 900), text, "black", ImageFont.load_default(20), spacing=8)
    assert reader.read([page]) == [text]


@pytest.mark.parametrize("size", [(1, 1), (3, 2000), (40000, 2)])
def test_degenerate_images_have_no_text(reader, size):
    assert reader.read([Image.new("RGB", size)]) == [""]


@pytest.mark.parametrize("length", [1, 20, 99, 100, 101, 180, 181, 1000])
def test_tile_cores_cover_the_length_once(length):
    cores = [range(length)[tile][core] for tile, core in tiles(length, 100, 10)]
    assert [index for core in cores for index in core] == list(range(length))


def test_spaces_in_tight_capitals_are_restored(reader, monkeypatch):
    image, x, font = Image.new("RGB", (700, 100), "white"), 20, ImageFont.load_default(44)
    for word in ["HOW", "DO", "YOU", "SLEEP", "AT", "NIGHT"]:
        ImageDraw.Draw(image).text((x, 20), word, "black", font, stroke_width=1)
        x += font.getlength(word) + 5
    assert reader.read([image]) == ["HOW DO YOU SLEEP AT NIGHT"]
    monkeypatch.setattr("memefuse.ocr.rapid.SPACE_PROBABILITY", 1)
    assert reader.read([image])[0].count(" ") < 5


def test_an_unreadable_script_is_left_out_with_one_warning(capsys):
    memes = [
        draw_cyrillic("КОГДА ТЫ ПРИШЕЛ", "НА РАБОТУ", "А ТАМ НИКОГО НЕТ"),
        draw_cyrillic("я не всегда пью чай", "но когда пью", "то с сахаром"),
        draw({(20, 20): "TAKE ME HOME"}),  # English, though each letter has a Cyrillic twin
    ]
    reader = new_reader()
    assert reader.read(memes) == reader.read(memes) == ["", "", "TAKE ME HOME"]
    (warning,) = capsys.readouterr().err.splitlines()
    assert "2 of 3 images" in warning and "data.languages" in warning


def test_clear_english_survives_beside_an_unreadable_script():
    english, twins, foreign = (Line(*read, 0, 300, 0, 30) for read in [("good night", 0), ("TO C", 0), ("", 1)])
    assert legible([english, twins, foreign, foreign]) == ([english], True)
    assert legible([english, english, twins, foreign]) == ([english, english, twins], False)


def test_fills_only_blank_texts_and_reads_each_image_once_ever(reader, tmp_path):
    content = table(tmp_path, [("first", ""), ("second", "given"), (None, ""), ("first", " "), ("third", None)])
    content.index = [7, 7, 3, 2, 1]
    (tmp_path / "0.png").unlink()  # its twin stands in
    (tmp_path / "1.png").unlink()
    expected = content.assign(text=["first", "given", "", "first", "third"])
    pd.testing.assert_frame_equal(fill_texts(content, reader), expected)
    for path in tmp_path.glob("*.png"):
        path.unlink()
    pd.testing.assert_frame_equal(fill_texts(content, new_reader()), expected)


def test_an_interrupted_run_resumes(reader, tmp_path, monkeypatch):
    monkeypatch.setattr(reader_module, "COMMIT_EVERY", 2)
    content = table(tmp_path, [("first", ""), ("second", ""), ("third", "")])
    (tmp_path / "2.png").unlink()
    with pytest.raises(InputError):
        fill_texts(content, reader)
    (tmp_path / "0.png").replace(tmp_path / "2.png")
    assert list(fill_texts(content, reader)["text"]) == ["first", "second", "first"]


def test_engine_none_reads_nothing(tmp_path):
    reader = new_reader("none", ["ru"])
    assert reader.read(["no such file"]) == [""]
    assert list(fill_texts(table(tmp_path, [("first", "")]), reader)["text"]) == [""]


def test_ctrl_c_still_works_after_readers_have_come_and_gone():
    python("""
import contextlib, gc, signal
from PIL import Image
from memefuse.ocr.reader import *
params = OcrParams(engine="rapidocr", languages=None, weights=None)
readers = [Reader(params, ["en"], RuntimeParams()) for _ in "12"]
[reader.read([Image.new("RGB", (32, 32))]) for reader in readers]
while readers:
    del readers[0]
    gc.collect()
with contextlib.suppress(KeyboardInterrupt):
    signal.raise_signal(signal.SIGINT)
""")


def test_libraries_load_only_to_read_and_send_no_telemetry(tmp_path):
    python(f"""
import sys
events = []
def offline(event, args):
    if event.startswith(("socket.connect", "socket.getaddrinfo", "urllib.")):
        events.append(event)
        raise OSError(event)
sys.addaudithook(offline)
import pandas as pd
from PIL import Image
from memefuse.ocr.reader import *
def loaded(*names):
    return [name for name in names if sys.modules.get(name)]
check_languages(OcrParams(engine="easyocr", languages=None, weights=None), ["ru"])
params = OcrParams(engine="rapidocr", languages=None, weights=None)
content = pd.DataFrame(dict(id=["a"], image=["a.png"], image_hash=["a"], text=["given"]))
fill_texts(content, Reader(params, ["ru"], RuntimeParams()))
Reader(params, ["ru"], RuntimeParams()).export(Path({str(tmp_path)!r}))
assert not loaded("rapidocr", "openvino", "cv2", "easyocr", "torch")
Reader(params, ["en"], RuntimeParams()).read([Image.new("RGB", (32, 32))])
assert sys.modules["openvino.tools.ovc.telemetry_utils"].tm.__name__.endswith("telemetry_stub")
assert not loaded("openvino_telemetry", "onnxruntime", "torch") and not events
""")


@pytest.mark.parametrize(
    ("engine", "languages", "message"),
    [
        ("rapidocr", ["en", "ru", "ko"], "cannot read ko, ru; set ocr.engine to easyocr"),
        ("rapidocr", ["vi"], "cannot read vi; set ocr.engine to easyocr"),
        ("rapidocr", ["english"], "ISO 639-1"),
        ("easyocr", ["he"], "EasyOCR cannot read he"),
        ("easyocr", ["ru", "ar"], "ar, ru together; set ocr.languages"),
    ],
)
def test_languages_that_cannot_be_read_are_refused_at_the_first_image(engine, languages, message):
    reader = new_reader(engine, languages)
    with pytest.raises(InputError, match=message):
        reader.read([draw({})])


def test_languages_choose_the_engines_codes():
    check_languages(params(), ["en", "de", "pl", "zh", "ja"])
    check_languages(params(languages=["en"]), ["en", "ru"])
    check_languages(params("easyocr"), ["en", "ru", "sr"])
    assert engine_languages(params("easyocr"), ["zh", "en"]) == ["ch_sim", "en"]
    assert engine_languages(params("easyocr", ["ch_tra"]), ["zh"]) == ["ch_tra"]


def test_the_bundled_recogniser_has_the_letters_of_its_languages(reader):
    known = set(reader._engine._characters)
    alphabets = {path.name.removesuffix("_char.txt"): path for path in package_folder("easyocr").glob("character/*")}
    for code in (RAPID_LANGUAGES | {"ru", "ar", "hi", "ko", "vi"}) & alphabets.keys():
        letters = set(filter(str.isalpha, alphabets[code].read_text(encoding="utf-8-sig")))
        assert (len(letters - known) < 0.01 * len(letters)) == (code in RAPID_LANGUAGES), code


def test_own_weights_travel_with_the_bundle(reader, tmp_path):
    own, bundle = tmp_path / "own", tmp_path / "bundle"
    own.mkdir()
    with pytest.raises(InputError, match=r"ocr\.weights: .* must hold"):
        new_reader(weights=own).read([draw({})])
    (own / "my_rec.onnx").write_bytes(b"cut short")
    with pytest.raises(InputError, match=r"my_rec\.onnx is not a readable ONNX model"):
        new_reader(weights=own).read([draw({})])
    shutil.copyfile(rapid_weights(None)[1], own / "my_rec.onnx")
    new_reader(weights=own).export(bundle)
    shutil.rmtree(own)
    moved = new_reader(weights=own, weights_folder=bundle)
    assert [path.name for path in bundle.iterdir()] == ["my_rec.onnx"]
    assert moved.read([draw({(20, 20): "hello there"})]) == ["hello there"]
    assert moved.settings() != reader.settings()


@pytest.fixture
def easy_home(monkeypatch, tmp_path):
    """EasyOCR's own folder of weights, on a machine that is offline."""

    def offline(*args, **kwargs):
        raise URLError("offline")

    monkeypatch.setattr("easyocr.utils.urlretrieve", offline)
    monkeypatch.setattr("easyocr.config.MODULE_PATH", str(tmp_path))
    monkeypatch.setattr("easyocr.easyocr.MODULE_PATH", str(tmp_path))
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "model").mkdir()
    return tmp_path / "model"


def publish(monkeypatch, folder, detector, recogniser):
    """Save weights for English and make EasyOCR take them for its own."""
    import torch
    from easyocr.config import detection_models, recognition_models

    for model, state in ((detection_models["craft"], detector), (recognition_models["gen2"]["english_g2"], recogniser)):
        path = folder / model["filename"]
        torch.save(state, path)
        monkeypatch.setitem(model, "md5sum", hashlib.md5(path.read_bytes()).hexdigest())


def test_easyocr_names_the_weights_that_it_lacks(easy_home):
    (easy_home / "craft_mlt_25k.pth").write_bytes(b"something else")
    with pytest.raises(InputError, match=r"download \S+/craft_mlt_25k.zip and \S+/cyrillic_g2.zip") as error:
        new_reader("easyocr", ["en", "ru"]).read([draw({})])
    assert str(easy_home) in str(error.value)


def test_easyocr_never_runs_code_from_its_weights(easy_home, monkeypatch, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    publish(monkeypatch, easy_home, MakesFolder(), {})
    with pytest.raises(Exception, match="Weights only load failed"):
        new_reader("easyocr", weights_folder=easy_home).read([draw({})])
    assert not (tmp_path / "ran").exists()


@pytest.mark.filterwarnings("ignore:torch.*quantiz")
def test_easyocr_runs_from_an_exported_folder(easy_home, monkeypatch, tmp_path):
    from easyocr.craft import CRAFT
    from easyocr.model.vgg_model import Model

    detector = {name: weight * 0 for name, weight in CRAFT().state_dict().items()}  # finds no text
    recogniser = {f"module.{name}": weight for name, weight in Model(1, 256, 256, 97).state_dict().items()}
    publish(monkeypatch, easy_home, detector, recogniser)
    new_reader("easyocr").export(tmp_path / "bundle")
    shutil.rmtree(easy_home)
    reader = new_reader("easyocr", weights_folder=tmp_path / "bundle")
    assert reader.read([draw({}, (64, 64))]) == [""]

    def bands(pixels, **options):
        edges = np.flatnonzero(np.diff(pixels[:, 0, 0] > 0))
        return [([(0, a), (99, a), (99, b), (0, b)], f"band {pixels[b, 0, 0]}", 0.6) for a, b in pairwise(edges)][::2]

    strip = Image.new("RGB", (100, 5000))
    for shade, top in enumerate((50, 2230, 2400, 4900), 1):  # two lie where tiles overlap
        strip.paste((shade,) * 3, (0, top, 100, top + 30))
    monkeypatch.setattr(reader._engine._reader, "readtext", bands)
    assert reader.read([strip]) == ["band 1\nband 2\nband 3\nband 4"]
