"""The fast paths against the libraries' own, and the augmentations."""

import random
import time

import numpy as np
import open_clip
import pytest
import torch
from PIL import Image
from projects import MINILM, draw

from memefuse import InputError
from memefuse.augment.images import altered
from memefuse.augment.texts import swap, synonym, text_view
from memefuse.augment.wordnet import synonyms
from memefuse.encoders.clip import ClipEncoder
from memefuse.encoders.device import Device
from memefuse.encoders.embed import Embedder
from memefuse.encoders.squares import forked, squares
from memefuse.encoders.weights import model_folder
from memefuse.params.files import check_params
from memefuse.params.sections import RuntimeParams
from memefuse.samples import open_picture

TEXTS = ["a cat", "IT'S 2020 &amp; we’re “fine” 😀 naïve", "word " * 200, "x"]


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    paths = [tmp_path_factory.mktemp("pictures") / f"{colour}.png" for colour in ("red", "blue", "green")]
    for number, path in enumerate(paths):
        draw(path, [path.stem], number)
    return paths


@pytest.fixture(scope="module")
def embedder():
    return Embedder(model_folder("ViT-B-32"), "squash", 2, RuntimeParams())  # its weights imply quickgelu


@pytest.mark.parametrize(("native", "least"), [(True, 0.999), (False, 0.99999)])
def test_towers_give_open_clips_embeddings(pictures, embedder, native, least):
    name = "ViT-B-32-quickgelu"
    model, _, transform = open_clip.create_model_and_transforms(name, "openai", image_resize_mode="squash")
    with torch.no_grad():
        images = model.eval().encode_image(torch.stack([transform(Image.open(path)) for path in pictures]))
        texts = model.encode_text(open_clip.get_tokenizer(name)(TEXTS))
    ours = Embedder(embedder.folder, "squash", 2, RuntimeParams())
    if not native:
        ours.encoder = ClipEncoder(ours.folder, Device(torch.device("cpu"), torch.float32, 1), "squash")
    for modality, inputs, expected in (("image", pictures, images), ("text", TEXTS, texts)):
        found = torch.from_numpy(ours.encode(modality, inputs)["embedding"])
        assert torch.cosine_similarity(found, expected).min() > least


def test_open_clips_own_route_gives_the_same_embeddings_and_regions(pictures, embedder):
    other = Embedder(embedder.folder, "squash", 2, RuntimeParams())
    other.encoder.standard = False
    for modality, inputs in (("image", pictures), ("text", TEXTS)):
        for ours, theirs in zip(*(e.encode(modality, inputs).values() for e in (embedder, other)), strict=True):
            assert torch.cosine_similarity(torch.tensor(ours).float(), torch.tensor(theirs).float(), -1).min() > 0.99


@pytest.mark.parametrize(("geometry", "box"), [("squash", (0, 0, 300, 100)), ("crop", (100, 0, 200, 100))])
def test_squares_are_pillows(geometry, box):
    wide = Image.effect_mandelbrot((300, 100), (-2, -1, 1, 1), 30).convert("RGB")
    found = squares([wide, None], 64, geometry)
    assert np.abs(found[0] - np.array(wide.crop(box).resize((64, 64), Image.Resampling.BICUBIC), int)).max() <= 2
    assert (found[1] == 128).all()


def test_workers_never_overwrite_the_batch_that_a_slow_model_still_reads():
    pictures = [Image.new("RGB", (9, 7), (n, 0, 0)) for n in range(29)]
    pictures += [None, altered(pictures[9], "rotation", "key")]
    found = [time.sleep(0.03) or batch.copy() for batch in forked(pictures, 8, "squash", size=2, workers=2)]
    np.testing.assert_array_equal(np.concatenate(found), squares(pictures, 8, "squash"))


def test_cache_encodes_each_distinct_input_once_and_blanks_missing_ones(pictures, embedder):
    keys, inputs = ["a", "b", "a", ""], ["never opened", pictures[1], pictures[0], None]
    first = embedder.cached("image", keys, inputs, "test")(slice(None))["embedding"]
    assert np.array_equal(first[0], first[2]) and not np.array_equal(first[0], first[1]) and np.isnan(first[3]).all()
    again = Embedder(embedder.folder, "squash", 2, RuntimeParams())
    np.testing.assert_array_equal(again.cached("image", keys, inputs, "test")(slice(None))["embedding"], first)
    assert "encoder" not in vars(again)


def test_missing_model_says_what_to_download():
    with pytest.raises(InputError, match="neither a folder nor"):
        model_folder("no/such/folder")
    with pytest.raises(InputError, match="has no weights called nobody; choose from openai"):
        model_folder("ViT-B-32:nobody")


@pytest.mark.parametrize(
    "name", ["hflip", "vflip", "cutout", "resized_crop", "rotation", "colour_jitter", "weak0", "strong0"]
)
def test_image_view_differs_from_its_original_and_repeats(pictures, name):
    state = torch.get_rng_state()
    first, again = (open_picture(altered(pictures[0], name, "key"), 224).tobytes() for _ in range(2))
    assert first == again != open_picture(pictures[0], 224).tobytes()
    assert torch.equal(state, torch.get_rng_state())


def test_weak_text_is_the_closer_of_swap_and_synonym():
    assert "automobile" in synonyms()["car"] and "in" not in synonyms()
    texts = ["the big car stopped near my house", "a happy dog runs", "doctors say that sleep helps", ""]
    params = check_params({"augmentation.similarity_model": MINILM})
    weak, strong = (text_view(texts, name, params.augmentation, params.runtime) for name in ("weak0", "strong0"))
    assert weak[3] == strong[3] == ""
    sentences = Embedder(model_folder(MINILM), "squash", 1, params.runtime)
    for text, *pair in zip(texts[:3], weak, strong, strict=False):
        assert set(pair) == {change(text, random.Random("0" + text)) for change in (swap, synonym)}
        vectors = torch.from_numpy(sentences.encode("text", [text, *pair])["embedding"])
        closer, further = torch.cosine_similarity(vectors[:1], vectors[1:])
        assert closer >= further
