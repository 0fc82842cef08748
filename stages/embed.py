"""Encode every image and text."""

import pandas as pd

from memefuse.encoders.embed import FeatureSources
from memefuse.params.sections import EncoderParams
from memefuse.pipeline.features import write_embeddings
from memefuse.pipeline.files import CONTENT
from memefuse.pipeline.stage import planned, runtime, stage

with stage():
    settings = planned("embed")
    sources = FeatureSources(EncoderParams(**settings["encoder"]), runtime()) if settings else None
    write_embeddings(pd.read_parquet(CONTENT), sources)
