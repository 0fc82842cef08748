"""Decide, and reconcile the main label with its subtypes."""

from memefuse.decide.policy import Policy
from memefuse.params.sections import AdjustmentParams
from memefuse.pipeline.arrays import read_ids, write_whole
from memefuse.pipeline.files import DECISIONS, FUSED, POLICY
from memefuse.pipeline.results import read_fused
from memefuse.pipeline.stage import planned, stage

with stage():
    ids = read_ids(FUSED)
    decided, rule = Policy.load(POLICY).adjusted(read_fused(ids), AdjustmentParams(**planned("adjust")["adjustment"]))
    write_whole(DECISIONS, ids, {"decided": decided, "rule": rule})
