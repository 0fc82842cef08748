"""For each voter, its settings with the hashes of only the features that it needs."""

import hashlib
from functools import cache
from pathlib import Path

from memefuse.pipeline.files import FEATURE_FILES, INPUTS, VIEWS
from memefuse.pipeline.stage import PLAN, read_json, stage, write_json


@cache
def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


with stage():
    for voter in (PLAN / "voters").iterdir():
        settings = read_json(voter)
        files = [FEATURE_FILES[name] for name in settings["features"]]
        files += [VIEWS / f"{name}.parquet" for name in settings["views"]]
        write_json(settings | {"hashes": [file_hash(path) for path in files]}, INPUTS / voter.name)
