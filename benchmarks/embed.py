"""Pairs a second from files to parquet, beside two open_clip loops. Models are loaded and warm; no cache helps."""

from __future__ import annotations

import os
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import open_clip
import pandas as pd
import torch
from PIL import Image
from torch.utils.data import DataLoader

from benchmarks.clock import matrix_rate, timed
from memefuse.data.prepare import prepare
from memefuse.encoders.clip import ClipEncoder
from memefuse.encoders.device import Device
from memefuse.encoders.embed import FeatureSources
from memefuse.params.files import check_params
from memefuse.pipeline.features import write_embeddings
from memefuse.pipeline.files import CLIP

COLUMNS = ["image_embedding", "text_embedding"]
PLAIN_ROWS = 512  # the plain loop has no start-up cost to spread, so a few batches give its rate


def open_clip_loop(name: str, content: pd.DataFrame, device: Device, tuned: bool) -> tuple[float, pd.DataFrame]:
    """Plain: fp32, batches of 32. Tuned, as clip-retrieval runs it: loader workers and half precision."""
    architecture, _, tag = name.partition(":")
    tag = tag or open_clip.list_pretrained_tags_by_model(architecture)[0]
    model, _, transform = open_clip.create_model_and_transforms(architecture, tag, image_resize_mode="squash")
    dtype, tokenize = device.dtype if tuned else torch.float32, open_clip.get_tokenizer(architecture)
    model.to(device.place, dtype).eval()

    def collate(pairs: list[tuple[str, str]]) -> tuple[torch.Tensor, torch.Tensor]:
        return torch.stack([transform(Image.open(path)) for path, _ in pairs]), tokenize([text for _, text in pairs])

    @torch.inference_mode()
    def loop(rows: pd.DataFrame) -> pd.DataFrame:
        pairs, parts = list(zip(rows.image, rows.text, strict=True)), []
        gpu, workers = tuned and device.place.type == "cuda", device.workers * tuned
        for batch in DataLoader(pairs, 256 if gpu else 32, num_workers=workers, collate_fn=collate, pin_memory=gpu):
            images, texts = (part.to(device.place, non_blocking=gpu) for part in batch)
            encoded = model.encode_image(images.to(dtype)), model.encode_text(texts)
            parts += zip(*(x.float().cpu().numpy() for x in encoded), strict=True)
        table = pd.DataFrame(parts, columns=COLUMNS)
        table.to_parquet("baseline.parquet")
        return table

    loop(content.head(2))
    return timed(lambda: loop(content))


def operations(content: pd.DataFrame, encoder: ClipEncoder) -> float:
    """In the blocks' linear layers, 24 width² for each token and block; the last block needs a quarter of that."""
    image, text = encoder.config["vision_cfg"], encoder.config["text_cfg"]
    patches = len(content) * ((encoder.side // image["patch_size"]) ** 2 + 1)
    words = sum(map(len, encoder.tokenize(content.text.tolist())))
    return sum(n * 24 * t["width"] ** 2 * (t["layers"] - 0.75) for n, t in ((patches, image), (words, text)))


def run(data: Path, model: str = "ViT-B-32-quickgelu", rows: int | None = None, device: str = "auto") -> dict:
    params = check_params({"data.path": str(data.resolve()), "clip.model": model, "runtime.device": device})
    content = prepare(params.data, None).content.query("image != '' and text != ''")
    content = content.drop_duplicates("image_hash").drop_duplicates("text").iloc[:rows]
    if rows and rows > len(content):  # the same files again, as new pictures with new texts
        content, names = content.iloc[np.arange(rows) % len(content)], [str(n) for n in range(rows)]
        content = content.assign(id=names, image_hash=names, text=content.text + " " + names)
    sources, place = FeatureSources(params.clip.encoder(), params.runtime), Device.choose(params.runtime)
    sources.encode({"image", "text"}, content.image[:2].tolist(), content.text[:2].tolist())
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        os.environ["MEMEFUSE_CACHE"] = scratch
        seconds, _ = timed(lambda: write_embeddings(content, sources))
        ours = pd.read_parquet(CLIP).head(PLAIN_ROWS)
        plain, exact = open_clip_loop(model, content.head(PLAIN_ROWS), place, tuned=False)
        tuned, _ = open_clip_loop(model, content, place, tuned=True)
    result = {"pairs": len(content), "pairs a second": len(content) / seconds}
    result |= {"plain loop": len(exact) / plain, "ratio to plain": plain / len(exact) * len(content) / seconds}
    result |= {"tuned loop": len(content) / tuned, "ratio to tuned": tuned / seconds}
    if (encoder := sources.main["image"].encoder).standard:
        rate = matrix_rate(place)
        result |= {"machine, GFLOP/s": rate / 1e9, "share of it": operations(content, encoder) / seconds / rate}
    for column in COLUMNS:
        cosines = torch.cosine_similarity(*(torch.from_numpy(np.stack(table[column])) for table in (ours, exact)))
        name = column.removesuffix("_embedding")
        result |= {f"{name} cosine, mean": cosines.mean().item(), f"{name} cosine, least": cosines.min().item()}
    return result
