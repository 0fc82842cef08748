"""Train the voter named on the command line."""

import sys

import numpy as np
import pandas as pd

from memefuse.cache import digest
from memefuse.pipeline.features import read_samples
from memefuse.pipeline.files import CONTENT, INPUTS, VOTERS
from memefuse.pipeline.results import Labels, write_ballot
from memefuse.pipeline.stage import read_json, runtime, stage, write_json
from memefuse.pipeline.train import train_voter
from memefuse.pipeline.workshop import workshop

name = sys.argv[1]
with stage():
    settings, content, labels = read_json(INPUTS / f"{name}.json"), pd.read_parquet(CONTENT), Labels.read()
    own_labels = np.sum((labels.source == "main") & ~np.isnan(labels.truth[:, 0]))
    with workshop(name, settings, labels.task, runtime()) as (make, folder):
        ballot, curves = train_voter(
            name,
            make,
            read_samples(content, settings["features"], settings["views"]),
            labels.split,
            labels.of(labels.split != "test"),
            groups=np.array([int(digest(row.image_hash or row.text)[:8], 16) for row in content.itertuples()]),
            cross_validate="test" not in labels.split and own_labels < settings["cross_validate_below"],
            refit=settings["refit"],
            folder=folder,
        )
    write_ballot(ballot, labels.ids)
    write_json(curves, VOTERS / name / "curves.json")
    write_json({key: settings[key] for key in ("params", "context")}, folder / "voter.json")
