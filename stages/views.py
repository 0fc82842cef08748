"""Encode the augmented views of the training rows that the voters ask for, if any."""

from memefuse.pipeline.files import CONTENT, LABELS, VIEWS
from memefuse.pipeline.stage import planned, runtime, stage, write_json

with stage():
    settings = planned("views")
    write_json(settings["views"], VIEWS / "views.json")
    if settings["views"]:
        import pandas as pd

        from memefuse.encoders.embed import FeatureSources
        from memefuse.params.sections import AugmentationParams, EncoderParams
        from memefuse.pipeline.features import write_view

        content = pd.read_parquet(CONTENT)[pd.read_parquet(LABELS).split.isin(settings["splits"])]
        sources = FeatureSources(EncoderParams(**settings["encoder"]), runtime())
        for name, features in settings["views"].items():
            write_view(name, features, content, sources, AugmentationParams(**settings["augmentation"]), runtime())
