"""Domain adaptation on a made shift: a third of some training rows become the target, grey and blurred."""

from __future__ import annotations

from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageFilter

from memefuse.params.files import check_params
from memefuse.params.voters import Context
from memefuse.pipeline.features import read_samples
from memefuse.pipeline.files import CONTENT
from memefuse.pipeline.results import Labels
from memefuse.pipeline.train import training_data
from memefuse.report.shift import domain_auroc
from memefuse.samples import Altered, Samples, objects
from memefuse.scores import score
from memefuse.voters.clip import Clip, Row

SEEDS = (0, 1, 2)
SETTINGS = {
    "off": {},
    "paper": {"domain_adaptation": 1.0, "match_means": False},
    "with means": {"domain_adaptation": 1.0},
}


def faded(image: Image.Image) -> Image.Image:
    return image.convert("L").filter(ImageFilter.GaussianBlur(max(image.size) / 200)).convert("RGB")


def run(data: Path, rows: int = 600) -> dict:
    with chdir(data):
        labels, content = Labels.read(), pd.read_parquet(CONTENT)
    kept = content[labels.split == "train"].drop_duplicates("image_hash").sample(rows, random_state=0)
    samples, truth, target = read_samples(kept, [], []), labels.truth[kept.index], np.arange(rows) % 3 == 0
    pictures = [Altered(image, faded) if moved else image for image, moved in zip(samples.images, target, strict=True)]
    samples, states = replace(samples, images=objects(pictures)), {}

    class Sharing(Clip):
        """The frozen layers give every run the same states."""

        def lower(self, samples: Samples) -> list[Row]:
            new = samples[np.array([name not in states for name in samples.ids], bool)]
            states.update(zip(new.ids, super().lower(new), strict=True))
            return [states[name] for name in samples.ids]

    result = {}
    for title, setting in SETTINGS.items():
        params, figures = check_params({"clip.voter": {"reads": "image", **setting}}), []
        for seed in SEEDS:
            context = Context(seed=seed, encoder=params.clip.encoder())
            voter = Sharing(params.clip.voter, labels.task, context, params.runtime)
            voter.fit(training_data(voter, samples, np.where(target, "test", "train"), truth, np.arange(rows))[0])
            hidden, scores = voter.hidden(samples).cpu().numpy(), voter.predict(samples[target])
            found = score(labels.task, truth[target], scores, scores >= 0.5)
            figures.append({"domain AUROC": domain_auroc(hidden[~target], hidden[target])} | found)
        for name, column in pd.DataFrame(figures)[["domain AUROC", "macro_f1", "auroc"]].items():
            result |= {f"{title}: {name}": column.mean(), f"{title}: {name}, sd": column.std()}
    return result
