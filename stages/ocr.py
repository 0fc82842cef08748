"""Read the text off the images of rows that have none, and set aside text that the models cannot read."""

import pandas as pd

from memefuse.cache import digest
from memefuse.data.tables import write_csv
from memefuse.languages import without_unreadable
from memefuse.ocr.reader import Reader, fill_texts
from memefuse.params.sections import OcrParams
from memefuse.pipeline.files import CONTENT, CONTENT_HASH, PREPARED, REPORTS
from memefuse.pipeline.stage import planned, runtime, stage, write_json

with stage():
    settings = planned("ocr")
    reader = Reader(OcrParams(**settings["ocr"]), settings["languages"], runtime())
    content, unread = without_unreadable(fill_texts(pd.read_parquet(PREPARED), reader), settings["languages"])
    content.to_parquet(CONTENT)
    write_json(digest(content.drop(columns="image").to_dict("list")), CONTENT_HASH)
    write_csv(unread, REPORTS / "unread_texts.csv")
