"""Text augmentations: MSC's swap and synonym views, and PBR's back-translation."""

from __future__ import annotations

import random
import string
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from memefuse.augment.wordnet import synonyms
from memefuse.cache import Store, code_digest, digest
from memefuse.encoders.embed import Embedder
from memefuse.encoders.weights import model_folder
from memefuse.errors import InputError
from memefuse.parallel import batched, progress
from memefuse.params.sections import AugmentationParams, RuntimeParams

CHANGED = 0.2  # share of a text's words that a view changes


def swap(text: str, rng: random.Random) -> str:
    words = text.split()
    for _ in range(max(1, round(CHANGED * len(words) / 2)) if len(words) > 1 else 0):
        a, b = rng.sample(range(len(words)), 2)
        words[a], words[b] = words[b], words[a]
    return " ".join(words)


def synonym(text: str, rng: random.Random) -> str:
    words = text.split()
    bare = [word.strip(string.punctuation) for word in words]
    known = [i for i, word in enumerate(bare) if word.lower() in synonyms()]
    for i in rng.sample(known, min(len(known), max(1, round(CHANGED * len(words))))):
        words[i] = words[i].replace(bare[i], rng.choice(synonyms()[bare[i].lower()]))
    return " ".join(words)


def text_view(texts: Sequence[str], name: str, params: AugmentationParams, runtime: RuntimeParams) -> list[str]:
    """The view `name` of each text: back_translation, or weak or strong followed by the number of the draw."""
    if name == "back_translation":
        models = [params.translator, params.back_translator]
        return _cached(
            texts, models, name, lambda new: _translate(_translate(new, models[0], 0, runtime), models[1], 1, runtime)
        )
    kind = name.rstrip(string.digits)
    draw, model = name.removeprefix(kind), str(params.similarity_model)

    def weak_and_strong(new: list[str]) -> list[str]:
        pairs = [[change(text, random.Random(draw + text)) for change in (swap, synonym)] for text in new]
        every = [version for text, pair in zip(new, pairs, strict=True) for version in (text, *pair)]
        vectors = _embedder(model, runtime).encode("text", every)["embedding"].reshape(len(new), 3, -1)
        similarity = np.einsum("nd,nvd->nv", vectors[:, 0], vectors[:, 1:]) / np.linalg.norm(vectors[:, 1:], axis=2)
        return ["\n".join(pair if a >= b else pair[::-1]) for pair, (a, b) in zip(pairs, similarity, strict=True)]

    both = _cached(texts, [model, draw], "text views", weak_and_strong)
    return [pair.partition("\n")[0 if kind == "weak" else 2] for pair in both]


def _cached(texts: Sequence[str], settings: object, title: str, make: Callable[[list[str]], list[str]]) -> list[str]:
    store = Store("texts", [settings, code_digest("augment/texts.py", "augment/wordnet.py")])
    source = {digest(text): text for text in texts if text}
    new = sorted(store.missing(source), key=lambda key: len(source[key]))
    with progress(title, len(new), "texts") as bar:
        for keys in batched(new, 256):
            store.update({k: t.encode() for k, t in zip(keys, make([source[key] for key in keys]), strict=True)})
            bar.update(len(keys))
    return [text and (store[digest(text)].decode().strip() or text) for text in texts]


@cache
def _embedder(model: str, runtime: RuntimeParams) -> Embedder:
    return Embedder(model_folder(model), "squash", 1, runtime)


@cache
def _translator(name: str) -> tuple[Any, Any]:
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    try:
        return AutoTokenizer.from_pretrained(name), AutoModelForSeq2SeqLM.from_pretrained(name)
    except OSError as error:
        raise InputError(
            f"augmentation: cannot fetch the translator {name}. Download it from huggingface.co into a folder, "
            "and put that folder's path in params.yaml in place of the name"
        ) from error


def _translate(texts: list[str], name: str, leg: int, runtime: RuntimeParams) -> list[str]:
    from memefuse.encoders.device import Device

    device, (tokenizer, model) = Device.choose(runtime), _translator(name)
    model.to(device.place, device.dtype)
    # A Marian model knows its one direction; a T5 has to be told. Neither reads capitals well.
    prompts = ("translate English to German: ", "translate German to English: ")
    prompt = prompts[leg] if model.config.model_type == "t5" else ""
    translated: list[str] = []
    for batch in batched((prompt + " ".join((t.lower() if leg == 0 else t).split()) for t in texts), 64):
        inputs = tokenizer(batch, padding=True, truncation=True, max_length=96, return_tensors="pt").to(device.place)
        limit = round(1.5 * inputs["input_ids"].shape[1])
        output = model.generate(**inputs, max_new_tokens=limit, num_beams=1, do_sample=False)
        translated += tokenizer.batch_decode(output, skip_special_tokens=True)
    return translated
