"""Image augmentations: PBR's (section 2.5), and MSC's weak and strong views."""

from __future__ import annotations

import threading
from functools import partial

from PIL import Image

from memefuse.cache import digest
from memefuse.samples import Altered, Picture

_RANDOM = threading.Lock()  # torchvision draws from torch's one generator


def altered(picture: Picture | None, name: str, key: str) -> Picture | None:
    """The view `name` of a picture. Digits at the end of a name tell apart several draws of one kind."""
    if picture is None or isinstance(picture, Altered):
        return picture
    return Altered(picture, partial(augment, name.rstrip("0123456789"), int(digest([name, key])[:15], 16)))


def augment(kind: str, seed: int, image: Image.Image) -> Image.Image:
    import torch
    from torchvision import transforms as t

    image = image.resize((min(image.width, 448), min(image.height, 448)), Image.Resampling.BICUBIC)
    shape, smooth, grey = (image.height, image.width), t.InterpolationMode.BILINEAR, (128, 128, 128)
    flip_and_crop = [t.RandomHorizontalFlip(), t.RandomCrop([max(1, round(0.875 * side)) for side in shape])]
    aspect = image.width / image.height
    steps = {
        "hflip": [t.RandomHorizontalFlip(1)],
        "vflip": [t.RandomVerticalFlip(1)],
        "cutout": [t.PILToTensor(), t.RandomErasing(1, (0.05, 0.25), value=128), t.ToPILImage()],
        "resized_crop": [t.RandomResizedCrop(shape, (0.5, 1), (0.75 * aspect, aspect / 0.75))],
        "rotation": [t.RandomRotation(30, smooth, fill=grey)],
        "colour_jitter": [t.ColorJitter(0.4, 0.4, 0.4, 0.1)],
        "weak": flip_and_crop,
        "strong": [*flip_and_crop, t.RandAugment(2, 10, interpolation=smooth, fill=grey)],
    }[kind]
    with _RANDOM, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return t.Compose(steps)(image)
