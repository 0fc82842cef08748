"""Check params.yaml, look at the data's files, and write each stage's settings."""

from memefuse.params.files import load_params
from memefuse.pipeline.plan import plan
from memefuse.pipeline.stage import PLAN, stage, write_json
from memefuse.upgrade import check_current

with stage():
    check_current()
    for consumer, settings in plan(load_params()).items():
        write_json(settings, PLAN / f"{consumer}.json")
